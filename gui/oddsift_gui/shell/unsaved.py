"""Offers to restore verdicts that a crash left unsaved, while their data is not open. Cheap to import."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from oddsift.errors import OddsiftError
from oddsift_gui.jobs import Jobs
from oddsift_gui.state.request import Request
from oddsift_gui.widgets.banners import Banners
from oddsift_gui.widgets.dialogs import ask_save_path

if TYPE_CHECKING:
    from oddsift.project import Recovery


class UnsavedVerdicts(QObject):
    open_requested = Signal(object)  # a Request

    def __init__(self, jobs: Jobs, banners: Banners, window: QWidget) -> None:
        super().__init__(window)
        self._jobs, self._banners, self._window = jobs, banners, window

    def offer(self, recoveries: Sequence[Recovery]) -> None:
        """Offer the first of `recoveries`, and the next one when it is discarded."""
        if not recoveries:
            return
        recovery, *others = recoveries
        if recovery.project:
            request = Request((recovery.project,), recovery=recovery)
        elif recovery.paths:
            request = Request(recovery.paths, options=recovery.options, part=recovery.part, recovery=recovery)
        else:
            self.offer_as_table(recovery, others=others)
            return
        self._show_banner(
            format_unsaved_message(recovery),
            {"Restore them": partial(self.open_requested.emit, request)},
            recovery,
            others,
        )

    def offer_as_table(
        self, recovery: Recovery, error: OddsiftError | None = None, others: Sequence[Recovery] = ()
    ) -> None:
        """Offer to export `recovery` as a table, because its data cannot be opened automatically."""
        text = (
            f"{error or ''} {format_unsaved_message(recovery)} Open the same data to get them back, or keep them as a "
            "table."
        )
        stem, save = f"{Path(recovery.name).stem} verdicts", partial(self._save_table, recovery)
        prompt_for_path = partial(ask_save_path, self._window, "Save the verdicts", stem, {"csv": "CSV"}, save)
        self._show_banner(text.strip(), {"Save as a table…": prompt_for_path}, recovery, others)

    def _show_banner(
        self, text: str, actions: dict[str, Callable[[], object]], recovery: Recovery, others: Sequence[Recovery]
    ) -> None:
        def discard() -> None:
            self._jobs.start(recovery, lambda _: recovery.discard(), executor_name="autosave")
            self._banners.dismiss("recovery")
            self.offer(others)

        self._banners.tell("recovery", text, {**actions, "Discard them": discard})

    def _save_table(self, recovery: Recovery, path: Path) -> None:
        from oddsift.project.exports import export_marks

        def on_saved(_: None) -> None:
            self._banners.tell("exported", f"Saved “{path.name}”. File > Take verdicts from… reads it.")

        self._jobs.start(path, partial(export_marks, recovery.marks, path), on_saved, executor_name="files")


def format_unsaved_message(recovery: Recovery) -> str:
    project = f" in “{Path(recovery.project).name}”" if recovery.project else ""
    return f"Your verdicts on “{recovery.name}”{project} from {recovery.written:%d %B, %H:%M} were never saved."
