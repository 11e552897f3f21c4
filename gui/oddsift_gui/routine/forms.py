"""The forms of routine checks: a reference's name, and the directory to watch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QFormLayout, QLayout, QLineEdit, QWidget

from oddsift.routine.arrivals import DEBOUNCE_SECONDS
from oddsift.routine.references import MAX_NAME_LENGTH, SavedReference
from oddsift_gui import preferences
from oddsift_gui.jobs import Job, Jobs
from oddsift_gui.routine.notices import describe_missing_notifier
from oddsift_gui.routine.watcher import WatchConfig
from oddsift_gui.widgets.basic import Choice, create_button, create_label, create_row
from oddsift_gui.widgets.dialogs import Form, ask_paths

FORM_WIDTH = 680
DEFAULT_LOG_NAME = "Oddsift log.csv"
SETTLING_TIMES = {
    DEBOUNCE_SECONDS: f"{DEBOUNCE_SECONDS:g} seconds",
    10.0: "10 seconds",
    60.0: "1 minute",
    600.0: "10 minutes",
}


class RoutineForm(Form):
    """`submit` either accepts the form, immediately or asynchronously, or shows a validation error."""

    def __init__(
        self, parent: QWidget, title: str, text: str, fields: QLayout, submit_label: str, submit: Callable[[], object]
    ) -> None:
        super().__init__(parent)
        self._submit_button = create_button(submit_label, submit)
        self.build_layout(
            create_label(title, "title", wrap=True), create_label(text, wrap=True), fields, confirm=self._submit_button
        )
        self.resize(FORM_WIDTH, self.heightForWidth(FORM_WIDTH))

    def run(self, jobs: Jobs, work: Callable[[Job], Any], on_done: Callable[[Any], object], title: str = "") -> None:
        """Run `work` as a job. The form stays open until it succeeds, so that invalid input can be corrected."""

        def finish(result: Any) -> None:
            self.accept()
            on_done(result)

        self._submit_button.setEnabled(False)
        self.rejected.connect(lambda: jobs.cancel(self))
        jobs.start(self, work, finish, self.show_problem, executor_name="files", title=title)

    def show_problem(self, problem: Exception | str) -> None:
        self._submit_button.setEnabled(True)
        super().show_problem(problem)


class NameForm(RoutineForm):
    """`on_submit` is called with the form and the entered name."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        text: str,
        name: str,
        submit_label: str,
        on_submit: Callable[[RoutineForm, str], object],
    ) -> None:
        field = QLineEdit(name, maxLength=MAX_NAME_LENGTH)
        field.selectAll()
        fields = QFormLayout()
        fields.addRow("&Name", field)
        super().__init__(parent, title, text, fields, submit_label, lambda: on_submit(self, field.text()))
        self.name = field
        field.setFocus()


class WatchForm(RoutineForm):
    def __init__(
        self,
        parent: QWidget,
        references: Sequence[SavedReference],
        selected: SavedReference,
        start: Callable[[WatchConfig], object],
    ) -> None:
        reference = Choice("Reference", [(saved, saved.name) for saved in references])
        directory, log = QLineEdit(), QLineEdit()
        directory.setAccessibleName("Folder")
        log.setAccessibleName("Log")
        log.setPlaceholderText(f"{DEFAULT_LOG_NAME}, in that folder")
        settling = Choice("Time without a change", SETTLING_TIMES.items())
        fields = QFormLayout()
        fields.addRow("&Reference", reference)
        fields.addRow(
            "Folder", create_row(directory, create_button("Choose…", self._choose_directory, tip="Choose the folder"))
        )
        fields.addRow(
            "Log", create_row(log, create_button("Choose…", self._choose_log, tip="Choose a new or an earlier log"))
        )
        fields.addRow("Judge a file once &unchanged for", settling)
        text = (
            "Each file in the folder and its subfolders is judged once, beginning with those that are there now. "
            "Every item gets a row in the log, and a flag raises a desktop notice. Oddsift must stay open. "
        )
        super().__init__(
            parent, "Watch a folder", text + describe_missing_notifier(), fields, "Start watching", self._submit_watch
        )
        self.reference, self.folder, self.log, self.settling, self._start = reference, directory, log, settling, start
        reference.choose(selected)
        reference.currentIndexChanged.connect(self._restore_last_watch)
        self._restore_last_watch()

    @property
    def _preferences_key(self) -> str:
        return f"watches/{self.reference.value.folder.name}"

    def _restore_last_watch(self) -> None:
        """Fill in the last watch of the selected reference, so that one click resumes it after a restart."""
        stored = preferences.open_settings().value(self._preferences_key, [], list)
        if isinstance(stored, list) and len(stored) == 3:
            self.folder.setText(stored[0])
            self.log.setText(stored[1])
            self.settling.setCurrentText(stored[2])

    def _choose_directory(self) -> None:
        def set_directory(paths: list[str]) -> None:
            self.folder.setText(str(Path(paths[0])))
            if not self.log.text():
                self.log.setText(str(Path(paths[0]) / DEFAULT_LOG_NAME))

        ask_paths(self, "Choose the folder to watch", set_directory, folder=True)

    def _choose_log(self) -> None:
        """An existing log is appended to, so the overwrite confirmation is disabled."""
        dialog = QFileDialog(
            self, "Choose the log", self.log.text() or str(preferences.get_last_directory()), "CSV (*.csv)"
        )
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setDefaultSuffix("csv")
        dialog.fileSelected.connect(self.log.setText)
        dialog.open()

    def _submit_watch(self) -> None:
        directory, log = self.folder.text().strip(), self.log.text().strip() or DEFAULT_LOG_NAME
        if not directory:
            self.show_problem("Choose the folder to watch.")
            return
        preferences.open_settings().setValue(self._preferences_key, [directory, log, self.settling.currentText()])
        # A relative log path is resolved against the watched directory.
        config = WatchConfig(self.reference.value, Path(directory), Path(directory, log), self.settling.value)
        self.accept()
        self._start(config)
