"""The design editor: each column's role beside the model that follows from them. Every change runs at once."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLineEdit, QWidget

from oddsift.data import Table
from oddsift.data.design import NEIGHBOURS, VIRTUAL_COLUMNS
from oddsift.errors import OddsiftError
from oddsift.model.options import GENERAL_SETTINGS
from oddsift.schema.overrides import parse_role_overrides
from oddsift.schema.roles import ColumnRole
from oddsift.settings import NONE, parse_column_names
from oddsift_gui.state import design_settings
from oddsift_gui.state.session import Session
from oddsift_gui.tables.design import DesignTables, build_design_tables
from oddsift_gui.widgets.basic import (
    STRETCH,
    Card,
    Choice,
    ElidedLabel,
    create_button,
    create_column,
    create_label,
    create_row,
    format_tooltip,
    resize_within_screen,
)
from oddsift_gui.widgets.design_tables import RoleTable, TermTable
from oddsift_gui.widgets.dialogs import Dialog
from oddsift_gui.widgets.setting_form import SettingField

SIZE = (1100, 600)
SETTINGS = {setting.name: setting for setting in GENERAL_SETTINGS}
MAX_OFFERED_RESPONSE_COUNT = 200  # as a dose, an axis or a run order; with more, a column first needs another role


class DesignEditor(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "The experiment")
        self._session, self._tables = session, DesignTables("", [], [])
        is_table = type(session.dataset.content) is Table
        self.headline, self.line = ElidedLabel("title"), create_label(wrap=True)
        self.problem = create_label(role="alert", wrap=True)
        self.search = QLineEdit(placeholderText="Find a column", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a column")
        self.search.setMaximumWidth(220)
        self.roles, self.terms = RoleTable(isinstance(session.dataset.content, Table)), TermTable()
        axis_settings = ("dose", "series_axis", "order") if is_table else ("order",)
        self.axes = {name: Choice(SETTINGS[name].label) for name in axis_settings}
        self.neighbours = Choice("Replicate wells", [(None, "As the columns say"), *_list_neighbour_options()])
        self.tolerances = [SettingField(SETTINGS[name], show_help=False) for name in design_settings.TOLERANCES]
        top = create_column(self.headline, self.line, spacing=2)
        parts = create_column(
            top, self._build_cards(is_table), self._build_fields(), self._build_buttons(), spacing=12, margin=18
        )
        parts.setStretch(1, 1)
        self.setLayout(parts)
        resize_within_screen(self, *SIZE)
        self._connect_signals()
        self._show_plan()
        self._load_tables()
        self.roles.setFocus()

    def accept(self) -> None:
        """A limit that is still being typed is applied. One that is refused keeps the editor open."""
        for field in self.tolerances:
            field.commit()
        if not any(field.problem.isVisible() for field in self.tolerances):
            super().accept()

    def _stop_loading(self) -> None:
        self._session.jobs.cancel(self)
        self._session.result_changed.disconnect(self._load_tables)

    def _build_cards(self, has_terms: bool) -> QHBoxLayout:
        roles, cards = Card(), create_row(spacing=12)
        roles.setLayout(
            create_column(create_row(create_label("Columns", "heading"), STRETCH, self.search), self.roles, margin=10)
        )
        cards.addWidget(roles, 3)
        if has_terms:
            terms, heading = Card(), create_label("What explains each measurement", "heading")
            heading.setMinimumHeight(self.search.sizeHint().height())
            terms.setLayout(create_column(heading, self.terms, margin=10))
            cards.addWidget(terms, 2)
        return cards

    def _build_fields(self) -> QGridLayout:
        grid, choices = QGridLayout(), list(self.axes.values())
        if self._session.loaded.wells is not None:
            choices.append(self.neighbours)
        for name, choice in self.axes.items():
            choice.setToolTip(format_tooltip(SETTINGS[name].help))
        for index, choice in enumerate(choices):
            grid.addLayout(
                create_column(create_label(choice.accessibleName(), "heading"), choice, STRETCH, spacing=3), 0, index
            )
        for index, field in enumerate(self.tolerances, len(choices)):
            assert isinstance(field.editor, QLineEdit)
            field.editor.setPlaceholderText("No limit")
            grid.addWidget(field, 0, index, Qt.AlignmentFlag.AlignTop)
        for index in range(grid.columnCount()):
            grid.setColumnStretch(index, 1)
        return grid

    def _build_buttons(self) -> QHBoxLayout:
        automatic = create_button("Back to automatic", partial(self._apply_changes, design_settings.AUTOMATIC), "link")
        plain_button = create_button(
            "Plain analysis", self._use_plain_analysis, "link", "Judge all the items together."
        )
        buttons = create_row(automatic, plain_button, self.problem, create_button("Close", self.accept, "primary"))
        buttons.setStretch(2, 1)
        return buttons

    def _connect_signals(self) -> None:
        self.finished.connect(self._stop_loading, Qt.ConnectionType.SingleShotConnection)
        self.search.textChanged.connect(self._filter_roles)
        self.roles.role_chosen.connect(self._assign_role)
        self.neighbours.currentIndexChanged.connect(self._assign_neighbours)
        for name, choice in self.axes.items():
            choice.currentIndexChanged.connect(lambda _, name=name: self._assign_axis(name))
        for field in self.tolerances:
            field.changed.connect(lambda name, value: self._apply_changes({name: value}))
        self._session.result_changed.connect(self._load_tables)
        self._session.plan_changed.connect(self._show_plan)
        self._session.refused.connect(self._show_refusal)

    def _load_tables(self) -> None:
        result = self._session.result
        self._session.jobs.start(self, lambda _: build_design_tables(result), self._show_tables, executor_name="item")

    def _show_tables(self, tables: DesignTables) -> None:
        self._tables = tables
        self.line.setText(tables.line)
        self.terms.terms.set_rows(tables.terms)
        self._filter_roles()
        self._show_plan()

    def _filter_roles(self) -> None:
        text = self.search.text().strip().casefold()
        self.roles.show_rows([role_row for role_row in self._tables.roles if text in role_row.title.casefold()])

    def _show_plan(self) -> None:
        session, rows = (
            self._session,
            [role_row for role_row in self._tables.roles if role_row.name not in VIRTUAL_COLUMNS],
        )
        settings, design = session.plan.settings, session.result.design
        self.headline.setText("Analysing…" if session.is_analysing else session.result.headline)
        names = [
            role_row.name
            for role_row in rows
            if role_row.role is not ColumnRole.RESPONSE or len(rows) <= MAX_OFFERED_RESPONSE_COUNT
        ]
        order_row = next((role_row for role_row in rows if role_row.role is ColumnRole.RUN_ORDER), None)
        in_use = {"dose": design.dose, "series_axis": design.series_axis, "order": order_row and order_row.name}
        for setting, choice in self.axes.items():
            given = next(iter(parse_column_names(settings.get(setting))), None)
            if setting == "order":
                overrides = parse_role_overrides(session.dataset, settings.get("roles"))
                given = next((name for name, role in overrides.items() if role is ColumnRole.RUN_ORDER), given)
            automatic = f"Automatic ({in_use[setting]})" if in_use[setting] and not given else "Automatic"
            # The model finds a series in whatever predictors it has, so only a change of role rules one out.
            none = [] if setting == "series_axis" else [(NONE, "None")]
            choice.offer([(None, automatic), *none, *((name, name) for name in names)])
            choice.show_value(given)
        if not session.is_analysing:
            self.neighbours.show_value(next((name for name in design.columns if name in NEIGHBOURS), None))
        for field in self.tolerances:
            field.show_value(settings.get(field.setting.name))

    def _show_refusal(self, error: OddsiftError) -> None:
        self.problem.setText(str(error))

    def _assign_role(self, names: list[str], role: ColumnRole | None) -> None:
        self._apply_changes(design_settings.assign_role(self._session.result, self._session.plan.settings, names, role))

    def _assign_axis(self, setting: str) -> None:
        session, name = self._session, self.axes[setting].value
        self._apply_changes(design_settings.assign_axis(session.result, session.plan.settings, setting, name))

    def _assign_neighbours(self) -> None:
        result, settings, name = self._session.result, self._session.plan.settings, self.neighbours.value
        changes = design_settings.assign_role(result, settings, NEIGHBOURS, None)
        conditions = [condition for condition in result.design.conditions if condition not in NEIGHBOURS]
        self._apply_changes(changes | {"group": (*conditions, *filter(None, [name])) or NONE})

    def _use_plain_analysis(self) -> None:
        self._apply_changes(design_settings.group_by(self._session.dataset, self._session.plan.settings, NONE))

    def _apply_changes(self, changes: design_settings.Settings) -> None:
        self.problem.clear()
        self._session.change_settings(changes)


def _list_neighbour_options() -> list[tuple[str, str]]:
    return [(name, name.strip("()").replace("plate", "Each plate")) for name in NEIGHBOURS]
