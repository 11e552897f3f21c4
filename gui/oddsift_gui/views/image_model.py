"""Offers the pretrained image model for as long as it is not installed."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from oddsift_gui.state.session import Session
from oddsift_gui.widgets import dialogs
from oddsift_gui.widgets.basic import create_button, create_label, create_row

MODEL_DESCRIPTION = (
    "The model (facebook/dinov2-small, about 90 MB) recognises shapes and textures, and finds small defects that "
    "the built-in descriptors miss. It is fetched once from huggingface.co. Your images never leave this computer."
)


class ImageModelOffer(QWidget):
    def __init__(self, session: Session) -> None:
        from oddsift import image_model

        super().__init__()
        self._session = session
        self.install = create_button("Install the image model…", self._ask_source)
        line = create_row(
            create_label("A pretrained model finds subtler differences.", "muted", wrap=True), self.install
        )
        line.setStretch(0, 1)
        self.setLayout(line)
        if image_model.find_model_directory():
            self.hide()

    def _ask_source(self) -> None:
        def ask_directory() -> None:
            dialogs.ask_paths(self, "Choose the model's folder", lambda paths: self._install(Path(paths[0])), True)

        answers = {"Download it": lambda: self._install(None), "Copy from a folder…": ask_directory}
        dialogs.ask_question(self, "Install the image model", MODEL_DESCRIPTION, answers)

    def _install(self, directory: Path | None) -> None:
        from oddsift import image_model

        self._session.jobs.start(
            self,
            lambda job: image_model.install(job, directory),
            self._handle_installed,
            executor_name="slow views",
            title="Installing",
        )

    def _handle_installed(self, _: Path) -> None:
        self.hide()
        self._session.run()
