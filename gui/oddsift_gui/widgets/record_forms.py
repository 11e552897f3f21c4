"""The dialogs that add to the record: a cell's correction, the list of causes, and whose study it is."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from oddsift.errors import OddsiftError
from oddsift.project.corrections import get_cell_texts, is_measurement_column
from oddsift.project.record import DEFAULT_CAUSES
from oddsift.results.finding import Edit
from oddsift_gui.preferences import open_settings
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import create_button, create_label
from oddsift_gui.widgets.dialogs import Form

DEFAULT_CORRECTION_REASONS = ("Typing error", "Wrong unit", "Checked against the lab book")


def load_causes() -> list[str]:
    """This user's list."""
    return str(open_settings().value("causes", "\n".join(DEFAULT_CAUSES))).splitlines()


class CellForm(Form):
    def __init__(self, session: Session, item: int, name: str, parent: QWidget) -> None:
        super().__init__(parent, "Correct a cell")
        self._session, self._item, self._name = session, item, name
        dataset = session.dataset
        (original_text,) = get_cell_texts(dataset.as_read, name, [item])
        previous_correction = session.verdicts.review.get_remarks(item).correction(name)
        self.value = QLineEdit(get_cell_texts(dataset, name, [item])[0])
        self.value.selectAll()
        self.why = QComboBox(editable=True)
        self.why.addItems([*DEFAULT_CORRECTION_REASONS, *load_causes()])
        self.why.setCurrentText(
            previous_correction.why if previous_correction and not previous_correction.is_proposed else ""
        )
        fields = QFormLayout()
        fields.addRow("In the source", create_label(original_text or "(empty)", wrap=True))
        fields.addRow("Should be", self.value)
        fields.addRow("Why", self.why)
        others = []
        if original_text and is_measurement_column(dataset, name):
            tooltip_text = "Treat this one value as missing, and keep the rest of the item."
            others.append(create_button("Exclude this value", lambda: self._correct(""), tip=tooltip_text))
        if previous_correction:
            others.append(
                create_button("Put it back", lambda: self._correct(original_text), tip="Use what the source says.")
            )
        self.build_layout(
            create_label(f"{name} of {dataset.ids[item]}", "title", wrap=True),
            fields,
            create_label("Your file is not changed. The correction is logged, and can be undone.", "muted", wrap=True),
            confirm=create_button("Correct", lambda: self._correct(self.value.text())),
            others=others,
        )

    def _correct(self, text: str) -> None:
        try:
            self._session.correct([Edit(self._item, self._name, text)], self.why.currentText().strip())
        except OddsiftError as error:
            self.show_problem(error)
        else:
            self.accept()


class CausesForm(Form):
    def __init__(self, parent: QWidget, callback: Callable[[], object]) -> None:
        super().__init__(parent, "Causes of exclusion")
        self.lines = QPlainTextEdit("\n".join(load_causes()), tabChangesFocus=True)
        self.lines.setAccessibleName("Causes, one on each line")
        help_text = "One on each line. The list is kept for all your projects; causes already given stay as they are."
        self.build_layout(create_label(help_text, wrap=True), self.lines, confirm=create_button("Save", self.accept))
        self.accepted.connect(self._save)
        self.accepted.connect(callback)

    def _save(self) -> None:
        lines = dict.fromkeys(filter(None, map(str.strip, self.lines.toPlainText().splitlines())))
        open_settings().setValue("causes", "\n".join(lines))


class StudyForm(Form):
    """The last name is only suggested: on a shared computer it may be somebody else's."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "Study and analyst")
        self._verdicts = session.verdicts
        study = session.verdicts.review.study
        self.title = QLineEdit(study.title)
        self.analyst = QLineEdit(study.analyst or str(open_settings().value("analyst", "")))
        fields = QFormLayout()
        fields.addRow("Study title", self.title)
        fields.addRow("Analyst", self.analyst)
        help_text = "Reports carry both. From now on, each step in this project is logged under the analyst's name."
        self.build_layout(
            fields, create_label(help_text, "muted", wrap=True), confirm=create_button("Save", self.accept)
        )
        self.accepted.connect(self._save)

    def _save(self) -> None:
        title, analyst = self.title.text().strip(), self.analyst.text().strip()
        open_settings().setValue("analyst", analyst)
        self._verdicts.describe(replace(self._verdicts.review.study, title=title, analyst=analyst))
