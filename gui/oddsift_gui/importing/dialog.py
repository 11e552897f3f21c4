"""The import panel in a dialog, which reads the source again on the worker after each change."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from oddsift import readers
from oddsift.progress import Progress
from oddsift_gui.importing.panel import ImportPanel
from oddsift_gui.jobs import Jobs
from oddsift_gui.state.import_memory import save_source_options
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_row, resize_within_screen

if TYPE_CHECKING:
    from oddsift.data import Dataset
    from oddsift.readers.dataset_reader import Input

DIALOG_SIZE = (1240, 680)


class ImportDialog(QDialog):
    """On acceptance, `dataset` is the source as read with `options`, and `options` are stored for that source."""

    def __init__(self, jobs: Jobs, source: Input, options: Mapping[str, Any], parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("How to read this data")
        self.dataset: Dataset | None = None
        self.options = dict(options)
        self._jobs, self._source = jobs, source
        self._is_accept_pending = False
        self.panel = ImportPanel(options)
        self.panel.options_changed.connect(self._start_preview)
        self.busy_indicator = QProgressBar(maximum=0, textVisible=False)
        self.busy_indicator.setAccessibleName("Reading")
        self.busy_indicator.setFixedWidth(140)
        self.open_button = create_button("Open", self.accept, "primary")
        self.reset_button = create_button("Forget my choices", lambda: self.panel.set_options({}))
        buttons = create_row(
            self.reset_button, STRETCH, self.busy_indicator, create_button("Cancel", self.reject), self.open_button
        )
        self.setLayout(create_column(self.panel, buttons, spacing=12, margin=16))
        resize_within_screen(self, *DIALOG_SIZE)
        self._start_preview(self.options)

    def _start_preview(self, options: Mapping[str, Any]) -> None:
        source, requested_options = self._source, dict(options)

        def read_preview(progress: Progress) -> readers.Preview:
            return readers.preview(source, requested_options, progress)

        self.dataset = None
        self.open_button.setEnabled(True)
        self.reset_button.setEnabled(bool(options))
        self.busy_indicator.show()
        self._jobs.start(ImportDialog, read_preview, self._show_preview, executor_name="slow views")

    def _show_preview(self, preview: readers.Preview) -> None:
        self.busy_indicator.hide()
        self.panel.show_preview(preview)
        self.dataset = preview.dataset
        self.open_button.setEnabled(preview.dataset is not None)
        is_accept_pending, self._is_accept_pending = self._is_accept_pending, False
        if is_accept_pending:
            self.accept()

    def accept(self) -> None:
        for field in list(self.panel.form.fields.values()):
            field.commit()  # text that has been typed but not confirmed
        if self._jobs.is_running(ImportDialog):
            self._is_accept_pending = True
        elif self.dataset is not None:
            self.options = dict(self.dataset.source.options)
            save_source_options(self.dataset.source)
            super().accept()

    def done(self, result: int) -> None:
        self._jobs.cancel(ImportDialog)
        super().done(result)
