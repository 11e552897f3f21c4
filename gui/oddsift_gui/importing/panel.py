"""Shows a Preview and emits the reading options that the user selects. It performs no I/O."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QLineEdit, QPlainTextEdit, QTableView, QVBoxLayout, QWidget

from oddsift.errors import AmbiguousError
from oddsift.readers.options import KINDS
from oddsift.wording import format_count
from oddsift_gui.importing import choices
from oddsift_gui.importing.models import ColumnRoles, RawCells
from oddsift_gui.widgets.basic import (
    STRETCH,
    Choice,
    ElidedLabel,
    create_button,
    create_column,
    create_label,
    create_row,
    create_scroll_area,
    escape_mnemonics,
    set_style_role,
)
from oddsift_gui.widgets.dialogs import ask_paths
from oddsift_gui.widgets.setting_form import AUTOMATIC, SettingForm

if TYPE_CHECKING:
    from oddsift.readers import Preview

_MAX_LISTED_SKIPPED = 200


class ImportPanel(QWidget):
    options_changed = Signal(object)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.options = dict(options)
        self.preview: Preview | None = None
        self.headline = create_label("Reading…", "title", wrap=True)
        self.choice_buttons = create_row()
        parts = create_row(self._build_options_area(), self._build_file_area(), self._build_columns_area(), spacing=16)
        parts.setStretch(1, 1)
        self.setLayout(create_column(self.headline, self.choice_buttons, parts, spacing=10))

    def _build_options_area(self) -> QWidget:
        self.form = SettingForm(show_help=False)
        self.form.changed.connect(self.set_option)
        page = create_column(self.form, create_button("Choose an annotation table…", self._choose_annotations), STRETCH)
        page.setContentsMargins(0, 0, 8, 0)
        area = create_scroll_area(page)
        area.setFixedWidth(250)
        return area

    def _build_file_area(self) -> QVBoxLayout:
        self.file_name = ElidedLabel("heading")
        self.cells = RawCells()
        self.cell_view = _create_table_view("The file as it was saved", self.cells)
        self.cell_view.horizontalHeader().setMaximumSectionSize(170)
        self.cell_view.horizontalHeader().setResizeContentsPrecision(30)
        self.row_buttons = {
            option: create_button(text, partial(self._set_row_option, option))
            for option, text in (("header_row", "This row is the header"), ("last_row", "The data ends at this row"))
        }
        self.cell_view.selectionModel().selectionChanged.connect(self._enable_buttons)
        hint = create_label("The header is bold. Grey rows are not read.", "muted", wrap=True)
        return create_column(self.file_name, self.cell_view, hint, create_row(*self.row_buttons.values(), STRETCH))

    def _build_columns_area(self) -> QWidget:
        self.search = QLineEdit(placeholderText="Find columns", clearButtonEnabled=True)
        self.search.setAccessibleName("Find columns")
        self.search.textChanged.connect(self._show_columns)
        self.columns = ColumnRoles()
        self.column_view = _create_table_view("Columns and their roles", self.columns)
        self.column_view.verticalHeader().hide()
        self.column_view.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.column_view.setColumnWidth(1, 110)
        self.column_view.selectionModel().selectionChanged.connect(self._enable_buttons)
        self.role_buttons = {
            role: create_button(text, partial(self._set_role, role), tip=choices.ROLE_HELP[role])
            for role, text in choices.ROLE_LABELS.items()
        }
        self.receipt = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.receipt.setAccessibleName("Receipt")
        layout = create_column(
            create_label("Columns", "heading"),
            create_row(self.search, create_button("Select all", self.column_view.selectAll)),
            self.column_view,
            create_label("Make the selected columns:", "muted"),
            create_row(*self.role_buttons.values(), spacing=4),
            create_label("Receipt", "heading"),
            self.receipt,
        )
        layout.setStretchFactor(self.column_view, 3)
        layout.setStretchFactor(self.receipt, 2)
        side = QWidget()
        side.setLayout(layout)
        side.setMaximumWidth(420)
        self._enable_buttons()
        return side

    def show_preview(self, preview: Preview) -> None:
        self.preview = preview
        self.headline.setText(str(preview.refusal) if preview.refusal else _format_headline(preview))
        set_style_role(self.headline, "alert" if preview.refusal else "title")
        self._show_ambiguity_choices(preview)
        self._show_form(preview)
        self._show_cells(preview)
        self._show_columns()
        self.receipt.setPlainText(_format_import_log(preview))

    def set_option(self, name: str, value: Any) -> None:
        self.set_options(choices.update_option(self.options, name, value))

    def set_options(self, options: Mapping[str, Any]) -> None:
        self.options = dict(options)
        self.options_changed.emit(self.options)

    def _show_ambiguity_choices(self, preview: Preview) -> None:
        while (item := self.choice_buttons.takeAt(0)) is not None:
            if widget := item.widget():
                widget.hide()
                widget.deleteLater()
        if isinstance(error := preview.refusal, AmbiguousError):
            for value, meaning in error.choices.items():
                self.choice_buttons.addWidget(
                    create_button(escape_mnemonics(meaning), partial(self.set_option, error.option, value), "primary")
                )
            self.choice_buttons.addStretch(1)

    def _show_form(self, preview: Preview) -> None:
        settings = choices.get_applicable_settings(preview, self.options)
        choice_names = {setting.name for setting in settings if setting.form == "choice"}
        values = {name: str(value) if name in choice_names else value for name, value in self.options.items()}
        self.form.show_settings(settings, values)
        for setting in settings:
            editor = self.form.fields[setting.name].editor
            inferred_value = None if setting.name in self.options else preview.used.get(setting.name)
            text = (
                AUTOMATIC
                if inferred_value is None
                else f"{AUTOMATIC}: {setting.choices.get(str(inferred_value), _format_inferred_value(inferred_value))}"
            )
            if isinstance(editor, Choice):
                editor.setItemText(0, text)
            elif inferred_value is not None or setting.form != "list":
                editor.setPlaceholderText("None" if setting.name == "annotations" else text)

    def _show_cells(self, preview: Preview) -> None:
        self.file_name.setText(f"“{preview.file}” as it was saved" if preview.rows else "There are no cells to show")
        if preview.rows != self.cells.rows:
            self.cells.show_rows(preview.rows)
            start = next((row_index for row_index, raw_row in enumerate(preview.rows) if raw_row.use), 0)
            self.cell_view.scrollTo(self.cells.index(max(0, start - 4), 0), QTableView.ScrollHint.PositionAtTop)
            self.cell_view.resizeColumnsToContents()

    def _show_columns(self) -> None:
        if self.preview:
            self.columns.show_columns(self.preview.names, self.preview.roles, self.search.text().strip())
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        for buttons, view in ((self.row_buttons, self.cell_view), (self.role_buttons, self.column_view)):
            for action_button in buttons.values():
                action_button.setEnabled(view.selectionModel().hasSelection())

    def _set_row_option(self, option: str) -> None:
        self.set_option(option, self.cells.rows[_get_selected_rows(self.cell_view)[0]].line)

    def _set_role(self, role: str) -> None:
        names = [self.columns.visible_columns[row_index][0] for row_index in _get_selected_rows(self.column_view)]
        self.set_options(choices.assign_role(self.options, names, role))

    def _choose_annotations(self) -> None:
        ask_paths(self, "Choose a table about the items", lambda paths: self.set_option("annotations", paths[0]))


def _create_table_view(name: str, model: RawCells | ColumnRoles) -> QTableView:
    view = QTableView(wordWrap=False)
    view.setTabKeyNavigation(False)
    view.setAccessibleName(name)
    view.setModel(model)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 8)
    for header in (view.horizontalHeader(), view.verticalHeader()):
        header.setHighlightSections(False)
    return view


def _get_selected_rows(view: QTableView) -> list[int]:
    """Return the sorted indices of the selected rows. Iterates over ranges, since thousands may be selected."""
    selection = view.selectionModel().selection()
    ranges = map(selection.at, range(selection.count()))
    return sorted({row_index for part in ranges for row_index in range(part.top(), part.bottom() + 1)})


def _format_inferred_value(inferred_value: Any) -> str:
    return (
        ", ".join(inferred_value)
        if isinstance(inferred_value, list)
        else {"True": "Yes", "False": "No"}.get(str(inferred_value), str(inferred_value))
    )


def _format_headline(preview: Preview) -> str:
    facts = preview.summary
    counts = {"measurement": len(facts["measurements"]), "point": facts["points"]}
    detail = "".join(f" with {format_count(count, noun)}" for noun, count in counts.items() if count)
    return f"{KINDS[facts['kind']]}: {format_count(facts['items'], 'item')}{detail}"


def _format_import_log(preview: Preview) -> str:
    notes, skipped = preview.receipt.notes, preview.receipt.skipped
    lines = [f"Check this: {note.text}" for note in notes if note.warning]
    lines += [note.text for note in notes if not note.warning]
    lines += [f"Skipped {entry.name}: {entry.why}" for entry in skipped[:_MAX_LISTED_SKIPPED]]
    if len(skipped) > _MAX_LISTED_SKIPPED:
        lines.append(f"Skipped {len(skipped) - _MAX_LISTED_SKIPPED:,} more.")
    return "\n".join(f"• {line}" for line in lines)
