"""Saves the project, and exports or copies its results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication

from oddsift.errors import OddsiftError
from oddsift.progress import Progress
from oddsift.project import (
    SUFFIX,
    Project,
    SavedFile,
    export_cleaned,
    export_coordinates,
    export_findings,
    export_ranking,
    save_project,
)
from oddsift.project.provenance import format_methods_paragraph
from oddsift.project.spreadsheets import format_for_clipboard
from oddsift.project.storage import ConcurrentSaveError
from oddsift.wording import format_count
from oddsift_gui import preferences
from oddsift_gui.desktop import open_in_default_application
from oddsift_gui.shell.frame import WindowContext
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.dialogs import ask_question, ask_save_path

Writer = Callable[[Project, Path, Progress], str | None]  # returns an optional warning
SPREADSHEET_FORMATS = {"csv": "CSV", "xlsx": "Excel workbook"}
STATUS_TIMEOUT_MS = 10_000
MAX_COPIED_ITEMS = 10_000


@dataclass(frozen=True)
class Export:
    name: str
    formats: Mapping[str, str]
    write: Writer


class Exports:
    def __init__(self, session: Session, frame: WindowContext) -> None:
        self._session, self._window, self._frame = session, frame.window, frame

    def export(self, export_key: str) -> None:
        report = partial(_write_report, full_paths=self._frame.full_paths.isChecked())
        export = {
            "pdf": Export("report", {"pdf": "PDF"}, report),
            "html": Export("report", {"html": "Web page"}, report),
            "ranking": Export("ranking", SPREADSHEET_FORMATS, export_ranking),
            "cleaned": Export("cleaned data", SPREADSHEET_FORMATS | {"tsv": "Text with tabs"}, export_cleaned),
            "findings": Export("findings", SPREADSHEET_FORMATS, export_findings),
            "coordinates": Export("coordinates", SPREADSHEET_FORMATS, export_coordinates),
        }[export_key]
        stem, on_path_chosen = f"{self._session.stem} {export.name}", partial(self._start_export, export.write)
        ask_save_path(self._window, f"Export the {export.name}", stem, export.formats, on_path_chosen)

    def save(self, on_saved: Callable[[], object] | None = None) -> None:
        if path := self._session.verdicts.project_path:
            self._save_to(on_saved, path)
        else:
            self.save_as(on_saved)

    def save_as(self, on_saved: Callable[[], object] | None = None) -> None:
        formats = {SUFFIX[1:]: "Oddsift project"}
        ask_save_path(self._window, "Save the project", self._session.stem, formats, partial(self._save_to, on_saved))

    def copy_methods(self) -> None:
        project = self._session.project()
        self._copy_to_clipboard(
            "\n\n".join([format_methods_paragraph(project), *project.result.citations]), "the methods paragraph"
        )

    def copy_selection(self) -> None:
        result, items = self._session.result, self._session.selection.items[:MAX_COPIED_ITEMS]
        cells = zip(map(str, result.ranks[items]), result.dataset.ids[items], result.reasons[items], strict=True)
        self._copy_to_clipboard(format_for_clipboard(cells, typed=[1, 2]), format_count(len(items), "item"))

    def _copy_to_clipboard(self, text: str, description: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self._show_status(f"Copied {description}.")

    def _save_to(self, on_saved: Callable[[], object] | None, path: Path) -> None:
        jobs = self._session.jobs
        if jobs.is_running(path):  # otherwise our previous save would be detected as an external change
            jobs.start((path, "again"), lambda _: None, lambda _: self._save_to(on_saved, path), executor_name="files")
            return
        self._session.note_commit_requested.emit()
        project = self._session.project()

        def finish_save(file: SavedFile) -> None:
            self._session.saved(project, file)
            preferences.add_recent_path(str(path))
            self._show_status(f"Saved “{path.name}”.")
            if on_saved:
                on_saved()

        self._frame.banners.dismiss("problem", "exported")
        on_error = partial(self._handle_save_error, on_saved)
        jobs.start(
            path, partial(save_project, project, path), finish_save, on_error, executor_name="files", title="Saving"
        )

    def _handle_save_error(self, on_saved: Callable[[], object] | None, error: OddsiftError) -> None:
        if not isinstance(error, ConcurrentSaveError):
            self._frame.banners.show_problem(error)
            return
        text = (
            "Merging keeps the verdicts, notes and corrections of both, with this window's data and settings. "
            "Where the two disagree on an item, this window's decision stands, and the note says what the other was."
        )
        merge = partial(self._session.verdicts.merge_with_file, partial(self.save, on_saved))
        ask_question(
            self._window, str(error), text, {"Merge and save": merge, "Save a copy…": partial(self.save_as, on_saved)}
        )

    def _start_export(self, write: Writer, path: Path) -> None:
        def on_written(warning: str | None) -> None:
            text, actions = (
                f"Saved “{path.name}”. {warning or ''}".strip(),
                {"Open it": partial(open_in_default_application, path)},
            )
            self._frame.banners.tell("exported", text, actions, alert=bool(warning))

        self._frame.banners.dismiss("problem", "exported")
        self._session.jobs.start(
            path, partial(write, self._session.project(), path), on_written, executor_name="files", title="Saving"
        )

    def _show_status(self, text: str) -> None:
        self._window.statusBar().showMessage(text, STATUS_TIMEOUT_MS)


def _write_report(project: Project, path: Path, progress: Progress, full_paths: bool) -> None:
    from oddsift_gui.report import write_report
    from oddsift_gui.report.pdf import get_default_paper

    write_report(project, path, progress, paper=get_default_paper(), full_paths=full_paths)
