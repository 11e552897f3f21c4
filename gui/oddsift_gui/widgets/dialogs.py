"""Questions to the user. None blocks: each calls back with the answer."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLayout, QPushButton, QWidget

from oddsift_gui import preferences
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_label, create_row, escape_mnemonics

MAX_BUTTON_ROW_LENGTH = 44  # characters; longer answers are listed one under another
MIN_FORM_WIDTH = 520


class Dialog(QDialog):
    """It is deleted once it has closed."""

    def __init__(self, parent: QWidget, title: str = "Oddsift") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)


class Form(Dialog):
    """A dialog with fields, a validation message and buttons."""

    def __init__(self, parent: QWidget, title: str = "Oddsift") -> None:
        super().__init__(parent, title)
        self.setMinimumWidth(MIN_FORM_WIDTH)
        self.problem = create_label(role="alert", wrap=True)

    def build_layout(self, *parts: QWidget | QLayout, confirm: QPushButton, others: Sequence[QPushButton] = ()) -> None:
        confirm.setProperty("role", "primary")
        confirm.setDefault(True)
        buttons = create_row(*others, STRETCH, confirm, create_button("Cancel", self.reject))
        self.setLayout(create_column(*parts, self.problem, buttons, spacing=12, margin=20))
        self.problem.hide()

    def show_problem(self, problem: Exception | str) -> None:
        self.problem.setText(str(problem))
        self.problem.show()


def ask_question(
    parent: QWidget,
    title: str,
    text: str,
    answers: Mapping[str, Callable[[], object]],
    dismissed: Callable[[], object] | None = None,
) -> None:
    """The first answer is the default."""
    dialog = Dialog(parent)
    dialog.setObjectName("question")

    def create_handler(callback: Callable[[], object]) -> Callable[[], None]:
        def answer() -> None:
            dialog.accept()
            callback()

        return answer

    choices = [
        create_button(escape_mnemonics(answer_text), create_handler(callback))
        for answer_text, callback in answers.items()
    ]
    cancel = create_button("Cancel", dialog.reject)
    for answer_button in (*choices, cancel):
        answer_button.setAutoDefault(True)
    if sum(map(len, answers)) <= MAX_BUTTON_ROW_LENGTH:
        choices[0].setProperty("role", "primary")
        buttons = create_column(create_row(STRETCH, *choices, cancel))
    else:
        buttons = create_column(*choices, create_row(STRETCH, cancel))
    parts = create_label(title, "title", wrap=True), create_label(text, wrap=True)
    dialog.setLayout(create_column(*parts, buttons, spacing=14, margin=20))
    dialog.setMinimumWidth(480)
    if dismissed:
        dialog.rejected.connect(dismissed)
    dialog.open()


def ask_paths(parent: QWidget, title: str, on_chosen: Callable[[list[str]], object], folder: bool = False) -> None:
    dialog = _create_file_dialog(parent, title, on_chosen)
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFiles)
    dialog.open()


def ask_save_path(
    parent: QWidget, title: str, stem: str, formats: Mapping[str, str], on_chosen: Callable[[Path], object]
) -> None:
    """`formats` maps each suffix, without its dot, to its name. `on_chosen` gets a path with one of those suffixes."""
    suffixes = {f"{name} (*.{suffix})": suffix for suffix, name in formats.items()}

    def complete_path(paths: list[str]) -> None:
        """The file dialog confirms a replacement only for the name as typed."""
        if Path(paths[0]).suffix[1:].lower() in formats:
            on_chosen(Path(paths[0]))
        elif (path := Path(f"{paths[0]}.{suffixes[dialog.selectedNameFilter()]}")).exists():
            text = f"It already exists in “{path.parent}”. What it holds now would be lost."
            ask_question(parent, f"Replace “{path.name}”?", text, {"Replace": lambda: on_chosen(path)})
        else:
            on_chosen(path)

    dialog = _create_file_dialog(parent, title, complete_path)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(suffixes))
    dialog.selectFile(f"{stem}.{next(iter(formats))}")
    dialog.open()


def _create_file_dialog(parent: QWidget, title: str, on_chosen: Callable[[list[str]], object]) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(preferences.get_last_directory()))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(lambda: on_chosen(dialog.selectedFiles()))
    return dialog
