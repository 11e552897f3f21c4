import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPushButton

from binary_samples import write_rdml
from oddsift.folders import get_user_directory
from oddsift.readers import Pasted
from oddsift_gui.importing.dialog import ImportDialog
from oddsift_gui.jobs import Jobs
from oddsift_gui.state.import_memory import load_options, save_options
from reader_samples import NAMES, assert_is_table, create_serum_table, format_csv_lines, write_text_file

TABLE = create_serum_table()
HEADER, *ROWS = format_csv_lines(TABLE)


class DialogDriver:
    def __init__(self, qtbot, jobs, source, options):
        self.qtbot, self.jobs = qtbot, jobs
        self.dialog = ImportDialog(jobs, source, options)
        self.panel = self.dialog.panel
        qtbot.addWidget(self.dialog)
        self.dialog.show()
        self.wait()

    def wait(self):
        self.qtbot.waitUntil(lambda: self.jobs.is_idle, timeout=20_000)
        self.qtbot.wait(1)  # new widgets are shown on the next event loop iteration

    def click(self, text):
        (target_button,) = [
            button for button in self.dialog.findChildren(QPushButton) if button.text() == text and button.isVisible()
        ]
        self.qtbot.mouseClick(target_button, Qt.MouseButton.LeftButton)
        self.wait()

    def get_editor(self, option):
        return self.panel.form.fields[option].editor

    def choose(self, option, text):
        editor = self.get_editor(option)
        editor.setCurrentIndex(editor.findText(text, Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchCaseSensitive))
        self.wait()

    def type(self, option, text):
        self.qtbot.keyClicks(self.get_editor(option), text)
        self.qtbot.keyClick(self.get_editor(option), Qt.Key.Key_Return)
        self.wait()


@pytest.fixture
def open_panel(qtbot):
    jobs, crashes = Jobs(), []
    jobs.crashed.connect(crashes.append)
    yield lambda source, **options: DialogDriver(qtbot, jobs, source, options)
    jobs.shut_down()
    assert not crashes


def test_shows_the_raw_file_beside_the_parsed_result(open_panel, tmp_path):
    driver = open_panel(
        write_text_file(tmp_path / "t.csv", ["<b>Panel</b>", *format_csv_lines(TABLE, sep=";", decimal=",")])
    )
    assert driver.panel.headline.text() == "Table: 30 items with 4 measurements"
    assert [row.use for row in driver.panel.cells.rows[:3]] == ["", "header", "data"]
    assert driver.panel.cells.index(0, 0).data() == "<b>Panel</b>"
    assert driver.panel.columns.visible_columns == [("Sample", "id"), *((name, "measurement") for name in NAMES)]
    assert driver.get_editor("separator").currentText() == "Automatic: Semicolon"
    assert "decimal comma" in driver.panel.receipt.toPlainText()


def test_an_ambiguity_is_prompted_and_the_answer_stored(open_panel, tmp_path):
    path = write_text_file(tmp_path / "t.csv", ["Sample;Cells", "a;1,234", "b;2,500", "c;987"])
    driver = open_panel(path)
    assert "“1,234”" in driver.panel.headline.text()
    assert not driver.dialog.open_button.isEnabled()
    assert driver.panel.cells.index(1, 1).data() == "1,234"
    driver.click("Point (1,234.5)")
    driver.click("Open")
    assert driver.dialog.result() == QDialog.DialogCode.Accepted
    assert driver.dialog.dataset.content.values[0, 0] == 1234
    assert load_options([path]) == driver.dialog.options == {"decimal": "point"}


def test_choosing_a_block_and_its_rows(open_panel, tmp_path):
    driver = open_panel(
        write_text_file(tmp_path / "t.csv", ["Monday", HEADER, *ROWS[:10], "", "Tuesday", HEADER, *ROWS[10:]])
    )
    driver.choose("block", "1: Monday")
    assert_is_table(driver.dialog.dataset, TABLE[:10])
    driver.panel.cell_view.selectRow(14)
    driver.click("This row is the header")
    driver.panel.cell_view.selectRow(19)
    driver.click("The data ends at this row")
    assert_is_table(driver.dialog.dataset, TABLE[10:15])


def test_roles_of_many_columns_at_once(open_panel, qtbot):
    driver = open_panel(Pasted(TABLE.to_csv(sep="\t", index=False)))
    qtbot.keyClicks(driver.panel.search, "ca")
    driver.click("Select all")
    driver.click("Id")
    driver.panel.search.setText("r")
    driver.click("Select all")
    driver.click("Annotation")
    assert driver.dialog.dataset.content.names == ("Na",)
    driver.click("Measurement")
    assert driver.dialog.dataset.content.names == tuple(NAMES[1:])


def test_samples_in_columns_and_resetting_a_wrong_option(open_panel, tmp_path):
    driver = open_panel(
        write_text_file(tmp_path / "t.csv", TABLE.set_index("Sample").T.assign(Score=[1, 5, 2, 7]).to_csv())
    )
    driver.choose("orientation", "One item a column")
    driver.type("measurements", "S0*")
    assert_is_table(driver.dialog.dataset, TABLE)
    driver.choose("kind", "Distance matrix")
    assert "must be square" in driver.panel.headline.text()
    assert driver.dialog.dataset is None
    driver.click("Forget my choices")
    assert len(driver.dialog.dataset) == 4
    assert driver.get_editor("measurements").text() == ""


def test_cancelling_remembers_nothing(open_panel, tmp_path):
    path = write_text_file(tmp_path / "t.csv", [HEADER, *ROWS])
    driver = open_panel(path, missing=["0"])
    driver.panel.set_option("kind", "curves")
    driver.click("Cancel")
    assert load_options([path]) == {}


def test_a_corrupt_record_is_ignored(tmp_path):
    save_options([tmp_path / "a"], {"kind": "curves"})
    assert (load_options([tmp_path / "a"]), load_options([tmp_path / "b"])) == ({"kind": "curves"}, {})
    (record,) = get_user_directory("config").rglob("*.json")
    record.write_text("[")
    assert load_options([tmp_path / "a"]) == {}


def test_open_takes_what_is_still_being_typed(open_panel, tmp_path, qtbot):
    driver = open_panel(write_text_file(tmp_path / "t.csv", [HEADER, *ROWS]))
    qtbot.keyClicks(driver.get_editor("where"), "Sample!=S001")
    driver.click("Open")
    assert driver.dialog.result() == QDialog.DialogCode.Accepted
    assert_is_table(driver.dialog.dataset, TABLE[1:])


def test_another_part_of_a_binary_file_can_be_chosen(open_panel, tmp_path):
    write_rdml(tmp_path / "run.rdml")
    driver = open_panel(tmp_path / "run.rdml")
    assert driver.panel.headline.text() == "Curves: 6 items with 25 points"
    assert "separator" not in driver.panel.form.fields
    driver.choose("sheet", "melting")
    assert driver.panel.headline.text() == "Curves: 6 items with 5 points"
    assert driver.dialog.dataset.source.sheet == "Run, melting"
