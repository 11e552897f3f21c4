"""A form made from `Setting` declarations."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from oddsift.errors import OddsiftError
from oddsift.settings import Setting
from oddsift_gui.widgets.basic import Choice, create_column, create_label, format_tooltip

AUTOMATIC = "Automatic"
LIST_SEPARATOR = ";"
Options = list[tuple[Any, str]]

_OPTIONS: dict[str, Callable[[Setting], Options]] = {
    "choice": lambda setting: list(setting.choices.items()),
    "switch": lambda setting: [(True, "Yes"), (False, "No")],
}


class SettingField(QWidget):
    """One setting's label, editor and help. What the declaration refuses is explained under the editor."""

    changed = Signal(str, object)

    def __init__(self, setting: Setting, show_help: bool) -> None:
        super().__init__()
        self.setting = setting
        self.value: Any = setting.default
        self.editor: Choice | QLineEdit
        if setting.form in _OPTIONS:
            self.editor = Choice(setting.label)
            self.editor.currentIndexChanged.connect(self.commit)
        else:
            hint = f"Separate several with “{LIST_SEPARATOR}”" if setting.form == "list" else AUTOMATIC
            self.editor = QLineEdit(placeholderText=hint)
            self.editor.setAccessibleName(setting.label)
            self.editor.editingFinished.connect(self.commit)
        self.editor.setToolTip(format_tooltip(setting.help))
        self.editor.setAccessibleDescription(setting.help)
        self.problem = create_label(role="alert", wrap=True)
        explanation = create_label(setting.help, "muted", wrap=True)
        self.setLayout(
            create_column(create_label(setting.label, "heading"), self.editor, self.problem, explanation, spacing=3)
        )
        explanation.setVisible(show_help)
        self.problem.hide()

    def show_value(self, value: Any) -> None:
        value = self.setting.default if value is None else value
        changed, self.value = value != self.value, value
        if isinstance(self.editor, Choice):
            automatic: Options = [(None, AUTOMATIC)] if self.setting.default is None else []
            self.editor.offer(automatic + _OPTIONS[self.setting.form](self.setting))
            self.editor.show_value(value)
        elif changed or not self.editor.isModified():  # what the user is still typing stays
            self.editor.setText(_format_value(value))
            self.problem.hide()

    def commit(self) -> None:
        """Take what the editor holds now. On macOS, a click on a button does not end the editing."""
        try:
            value = self.editor.value if isinstance(self.editor, Choice) else self._parse(self.editor.text().strip())
        except OddsiftError as refusal:
            self.problem.setText(str(refusal))
            self.problem.show()
            return
        self.problem.hide()
        if value != self.value:
            self.value = value
            self.changed.emit(self.setting.name, value)

    def _parse(self, text: str) -> Any:
        if text and self.setting.form == "list":
            return self.setting.parse([part.strip() for part in text.split(LIST_SEPARATOR) if part.strip()])
        return self.setting.parse(text or None)


class SettingForm(QWidget):
    """`changed(name, value)` fires when the user has finished a valid change; None means automatic."""

    changed = Signal(str, object)

    def __init__(self, show_help: bool = True) -> None:
        super().__init__()
        self.fields: dict[str, SettingField] = {}
        self._show_help = show_help
        self._rows = create_column(spacing=12)
        self.setLayout(self._rows)

    def show_settings(self, settings: Iterable[Setting], values: Mapping[str, Any]) -> None:
        """Fields that are still required stay, and so does the focus."""
        requested = {setting.name: setting for setting in settings}
        for name, field in list(self.fields.items()):
            if requested.get(name) != field.setting:
                field.blockSignals(True)
                self._rows.removeWidget(self.fields.pop(name))
                field.hide()
                field.deleteLater()
        previous: QWidget = self
        for index, (name, setting) in enumerate(requested.items()):
            if name not in self.fields:
                self.fields[name] = SettingField(setting, self._show_help)
                self.fields[name].changed.connect(self.changed)
                self._rows.insertWidget(index, self.fields[name])
                if index:
                    QWidget.setTabOrder(previous, self.fields[name].editor)
            self.fields[name].show_value(values.get(name))
            previous = self.fields[name].editor


def _format_value(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"{LIST_SEPARATOR} ".join(value)
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
