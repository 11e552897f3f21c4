"""The window of routine checks: the saved references, and the history of the chosen one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QListWidget, QMenu, QStackedWidget, QWidget

from oddsift.errors import OddsiftError
from oddsift.progress import Progress
from oddsift.routine import findings
from oddsift.routine.events import FileRejected
from oddsift.routine.export import export_history
from oddsift.routine.history import HistoryEntry
from oddsift.routine.references import SavedReference, list_saved_references
from oddsift_gui.desktop import open_in_default_application
from oddsift_gui.jobs import Jobs
from oddsift_gui.report.pdf import get_default_paper
from oddsift_gui.routine.forms import NameForm, RoutineForm, WatchForm
from oddsift_gui.routine.history_panel import HistoryPanel, Overview
from oddsift_gui.routine.report import write_charts
from oddsift_gui.routine.rules_dialog import RulesDialog
from oddsift_gui.routine.watcher import Watcher
from oddsift_gui.widgets import dialogs
from oddsift_gui.widgets.banners import Banners
from oddsift_gui.widgets.basic import (
    STRETCH,
    Card,
    ElidedLabel,
    create_button,
    create_column,
    create_label,
    create_menu_button,
    create_row,
    resize_within_screen,
)

WINDOW_SIZE = (1280, 720)
SIDE_WIDTH = 220
REFRESH_DELAY_MS = 400  # coalesces the redraws for files that arrive together
EMPTY_STATE_TEXT = (
    "Open data that you know to be good, such as 20 or more control runs, and choose Routine > Save as a reference. "
    "New files can then be judged against it, one by one or as they arrive in a folder, and are charted here."
)


class RoutineWindow(QWidget):
    open_requested = Signal(object, object)  # paths, and the SavedReference to score them against

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()  # with a parent, it would always lie on top of the main window
        self.setWindowTitle("Routine checks – Oddsift")
        self._jobs, self.watcher, self.banners = jobs, Watcher(self), Banners()
        self.references: list[SavedReference] = []
        self.names, self.panel = QListWidget(), HistoryPanel()
        self.headline, self.summary = ElidedLabel("headline"), create_label(role="muted", wrap=True)
        self.about = create_label(role="muted", wrap=True)
        self._timer = QTimer(self, singleShot=True, interval=REFRESH_DELAY_MS)
        self._build_layout()
        self._timer.timeout.connect(self._refresh)
        self.names.currentRowChanged.connect(self._read_history)
        self.panel.span.currentIndexChanged.connect(self._read_history)
        self.panel.open_requested.connect(self._open_file)
        self.panel.rules_requested.connect(self._show_rules_dialog)
        self.watcher.event_received.connect(self.schedule_refresh)
        self.watcher.changed.connect(self._show_watch)
        self._show_watch()

    @property
    def selected_reference(self) -> SavedReference:
        return self.references[self.names.currentRow()]

    def list_references(
        self, requested: SavedReference | None = None, on_listed: Callable[[], object] | None = None
    ) -> None:
        def show_references(references: list[SavedReference]) -> None:
            to_select = requested or (self.selected_reference if self.references else None)
            self.references = []
            self.names.clear()
            self.names.addItems([reference.name for reference in references])
            self.references = references
            self._pages.setCurrentIndex(bool(references))
            directories = [reference.folder for reference in references]
            self.names.setCurrentRow(
                directories.index(to_select.folder) if to_select and to_select.folder in directories else 0
            )
            if on_listed and references:
                on_listed()

        self._jobs.start((self, "list"), lambda _: list_saved_references(), show_references, executor_name="files")

    def schedule_refresh(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def open_watch_form(self) -> None:
        WatchForm(self, self.references, self.selected_reference, self.watcher.start).open()

    def _build_layout(self) -> None:
        self.names.setAccessibleName("References")
        self.names.setWordWrap(True)
        self.names.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.names.setStyleSheet("QListWidget:!focus { border-color: transparent; }")
        side = Card()
        side.setFixedWidth(SIDE_WIDTH)
        changes = create_row(
            create_button("Rename…", self._prompt_rename), create_button("Remove…", self._confirm_removal)
        )
        side.setLayout(create_column(create_label("References", "heading"), self.names, self.about, changes, margin=10))
        exports = QMenu(self)
        exports.addAction("Charts and findings as &PDF…", self._export_charts)
        exports.addAction("The whole &history (CSV or Excel)…", self._export_history)
        self._watch_button = create_button("Watch a folder…", self.open_watch_form)
        top = create_row(self.headline, STRETCH, self._watch_button, create_menu_button("Export", exports, "primary"))
        main = create_column(create_column(top, self.summary, spacing=2), self.panel)
        main.setStretch(1, 1)
        content_page, empty_page, self._pages = QWidget(), QWidget(), QStackedWidget()
        content_page.setLayout(create_row(side, main, spacing=10))
        labels = create_label("No reference has been saved yet", "headline"), create_label(EMPTY_STATE_TEXT, wrap=True)
        labels[1].setFixedWidth(520)
        empty_page.setLayout(create_row(STRETCH, create_column(STRETCH, *labels, STRETCH), STRETCH))
        self._pages.addWidget(empty_page)
        self._pages.addWidget(content_page)
        root_layout = create_column(self._build_watch_strip(), self.banners, self._pages, margin=12)
        root_layout.setStretch(2, 1)
        self.setLayout(root_layout)
        resize_within_screen(self, *WINDOW_SIZE)

    def _build_watch_strip(self) -> Card:
        self._strip, self.watch_status = Card(), ElidedLabel("heading")
        self.watch_error_label = create_label(role="alert", wrap=True)
        buttons = (
            create_button("Open the log", self._open_log, "link"),
            create_button("Stop watching", self.watcher.stop, "link"),
        )
        lines = create_column(create_row(self.watch_status, STRETCH, *buttons), self.watch_error_label, spacing=2)
        lines.setContentsMargins(11, 6, 7, 6)  # as those of the banners below it
        self._strip.setLayout(lines)
        return self._strip

    def _show_watch(self) -> None:
        watcher, config = self.watcher, self.watcher.config
        self._strip.setVisible(config is not None)
        self._watch_button.setEnabled(config is None)
        if config:
            name = next(
                (reference.name for reference in self.references if reference.folder == config.reference.folder), ""
            )
            self.watch_status.setText(f"Watching {config.folder} against “{name}”: {watcher.status_text}")
        self.watch_error_label.setText("\n".join(list(watcher.active_errors.values())[-3:]))
        self.watch_error_label.setVisible(bool(watcher.active_errors))

    def _is_watched(self, reference: SavedReference) -> bool:
        return self.watcher.config is not None and self.watcher.config.reference.folder == reference.folder

    def _refresh(self) -> None:
        """Reload the history unless a read is in progress: otherwise a stream of files would cancel every read."""
        if self._jobs.is_running(self):
            self._timer.start()
        else:
            self._read_history()

    def _read_history(self) -> None:
        if self.references:
            reference, latest = self.selected_reference, self.panel.span.value
            self._jobs.start(
                self,
                lambda _: Overview.from_reference(reference, latest),
                self._show_history,
                self._show_history_error,
                executor_name="files",
            )

    def _show_history(self, overview: Overview) -> None:
        reference = overview.control.reference
        self.headline.setText(overview.headline)
        self.summary.setText(overview.summary)
        self.about.setText(f"{findings.format_description(reference)}.")
        self.panel.show_overview(overview, self.watcher.refusals if self._is_watched(reference) else ())
        self.panel.show()
        self._show_watch()

    def _show_history_error(self, error: OddsiftError) -> None:
        self.headline.setText("The history cannot be shown")
        self.summary.setText(str(error))
        self.about.clear()
        self.panel.overview = None  # or another reference's charts would be exported under this one's name
        self.panel.hide()

    def _open_file(self, file: HistoryEntry | FileRejected) -> None:
        if isinstance(file, FileRejected):
            self.banners.tell("problem", file.text, alert=True)
        elif file.paths:
            self.open_requested.emit(file.paths, self.selected_reference)

    def _open_log(self) -> None:
        if self.watcher.config:
            open_in_default_application(self.watcher.config.log)

    def _show_rules_dialog(self) -> None:
        RulesDialog(self).open()

    def _prompt_rename(self) -> None:
        reference = self.selected_reference

        def rename(form: RoutineForm, name: str) -> None:
            form.run(self._jobs, lambda _: reference.renamed(name), self.list_references)

        NameForm(self, f"Rename “{reference.name}”", "It keeps its history.", reference.name, "Rename", rename).open()

    def _confirm_removal(self) -> None:
        reference = self.selected_reference

        def remove() -> None:
            if self._is_watched(reference):
                self.watcher.stop()
            on_done, on_error = lambda _: self.list_references(), self.banners.show_problem
            self._jobs.start(reference.folder, lambda _: reference.remove(), on_done, on_error, executor_name="files")

        text = "Its history and control charts are deleted with it, for good. Your data files and logs stay."
        dialogs.ask_question(self, f"Remove “{reference.name}”?", text, {"Keep it": lambda: None, "Remove": remove})

    def _export_charts(self) -> None:
        if overview := self.panel.overview:
            write = partial(write_charts, overview.control, paper=get_default_paper())
            self._export("control charts", {"pdf": "PDF"}, write)

    def _export_history(self) -> None:
        self._export(
            "history", {"csv": "CSV", "xlsx": "Excel workbook"}, partial(export_history, self.selected_reference)
        )

    def _export(self, export_name: str, formats: dict[str, str], write: Callable[[Path, Progress], None]) -> None:
        def save(path: Path) -> None:
            def on_written(_: None) -> None:
                self.banners.tell(
                    "exported", f"Saved “{path.name}”.", {"Open it": partial(open_in_default_application, path)}
                )

            self.banners.dismiss("problem", "exported")
            on_error = self.banners.show_problem
            self._jobs.start(path, partial(write, path), on_written, on_error, executor_name="files", title="Saving")

        dialogs.ask_save_path(
            self, f"Export the {export_name}", f"{self.selected_reference.name} {export_name}", formats, save
        )
