"""The header: the headline, the data source and what the items are compared with."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from oddsift.analysis.model_summary import describe_design, describe_model
from oddsift.data.design import VIRTUAL_COLUMNS
from oddsift.project import Project
from oddsift.results.design_texts import format_column_names
from oddsift.results.narrative import format_error_rate
from oddsift.results.result import Result
from oddsift.settings import NONE
from oddsift.wording import format_count
from oddsift_gui.figures.suiting import has_replicates, has_series
from oddsift_gui.panels.design import DesignEditor
from oddsift_gui.panels.series_switch import SeriesSwitch
from oddsift_gui.state.design_settings import group_by
from oddsift_gui.state.session import Session
from oddsift_gui.views.layout_editor import LayoutEditor
from oddsift_gui.widgets.basic import (
    STRETCH,
    ClickableLabel,
    ElidedLabel,
    create_button,
    create_column,
    create_menu_button,
    create_row,
    escape_mnemonics,
    format_tooltip,
)
from oddsift_gui.widgets.dialogs import ask_paths
from oddsift_gui.widgets.error_rate import HELP, ErrorRateMenu

MAX_SUBSET_COUNT = 30
MAX_BUTTON_TEXT_LENGTH = 44


class CompareMenu(QMenu):
    """The two common designs: comparison within groups, and with known-good data."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._window = session, parent
        self.aboutToShow.connect(self._populate_menu)

    def _populate_menu(self) -> None:
        for submenu in self.findChildren(QMenu):
            submenu.deleteLater()
        self.clear()
        session, plan = self._session, self._session.plan
        design, subset = session.result.design, plan.settings.get("reference_where")
        _add_option(self, "All the items together", not design, partial(self._group_by, NONE))
        groups = self.addMenu("Only items with the same")
        self.addAction("Describe the experiment…", lambda: DesignEditor(session, self._window).open())
        if session.loaded.wells is not None:
            self.addAction("Lay out the plate…", lambda: LayoutEditor(session, self._window).open())
        self.addSeparator()
        uses_all_items = subset is None and plan.reference is None
        _add_option(self, "Learn what is normal from all items", uses_all_items, session.compare_with)
        subsets = self.addMenu("Learn it from the items where")
        for name, values in session.loaded.levels.items():
            _add_option(groups, name, name in design.grouping, partial(self._group_by, name))
            values_menu = subsets.addMenu(escape_mnemonics(f"{name} is"))
            for value in values[:MAX_SUBSET_COUNT]:
                where = f"{name}={value}"
                _add_option(values_menu, value, where == subset, partial(session.compare_with, subset=where))
        for menu in (groups, subsets):
            menu.setEnabled(not menu.isEmpty())
        choose = partial(ask_paths, self._window, "Choose known-good data", session.compare_with_files)
        self.addAction("Learn it from another file or project…", lambda: choose())
        self.addAction("Learn it from another folder…", lambda: choose(folder=True))

    def _group_by(self, name: str) -> None:
        self._session.change_settings(group_by(self._session.dataset, self._session.plan.settings, name))


def _add_option(menu: QMenu, text: str, is_checked: bool, callback: Callable[[], object]) -> None:
    action = menu.addAction(escape_mnemonics(text), lambda: callback())
    action.setCheckable(True)
    action.setChecked(is_checked)


class Header(QWidget):
    def __init__(self, session: Session, export_menu: QMenu) -> None:
        super().__init__()
        self._session = session
        self.headline, self.about = ElidedLabel("headline"), ElidedLabel("muted")
        self.finish = create_button("Finish the analysis", session.run)
        tooltip_text = "Judge each item within its sex, plate or batch, or against data that you know to be good."
        self.compare = create_menu_button("", CompareMenu(session, self), tip=tooltip_text)
        self.settings = create_button(
            "Settings", tip="The method and its settings. You need none of them to get an answer."
        )
        self.settings.setCheckable(True)
        self.export = create_menu_button("Export", export_menu, "primary")
        self.receipt = create_button(
            "How it was read", role="link", tip="Everything that was guessed, skipped or filled in."
        )
        self.error_rate = create_menu_button("", ErrorRateMenu(session, self), "link", HELP)
        self.design, self.series_switch = ClickableLabel(), SeriesSwitch(session)
        tooltip_text = "See and change the role of each column, and see what the model makes of them."
        self.change_design = create_button("Change", lambda: DesignEditor(session, self).open(), "link", tooltip_text)
        self.design.clicked.connect(self.change_design.click)
        self.change_design.setAccessibleName("Change the design of the experiment")
        top = create_row(self.headline, STRETCH, self.finish, self.compare, self.settings, self.export)
        lines = create_column(
            top,
            create_row(self.design, self.change_design, self.series_switch, STRETCH, spacing=4),
            create_row(self.about, self.error_rate, self.receipt, STRETCH, spacing=4),
            spacing=0,
        )
        lines.setContentsMargins(4, 0, 0, 0)
        self.setLayout(lines)
        session.result_changed.connect(self._describe_model)
        self._describe_model()
        session.result_changed.connect(self._update)
        session.plan_changed.connect(self._update)
        session.verdicts.changed.connect(self._update)
        self._update()

    def _describe_model(self) -> None:
        """For a result from a project, the full line needs the regression fitted again."""
        result = self._session.result
        self._show_design_line(describe_design(result))
        self._session.jobs.start(self, lambda _: describe_model(result), self._show_design_line, executor_name="item")

    def _show_design_line(self, line: str) -> None:
        self.design.setText(line)
        self.design.setToolTip(format_tooltip(line))

    def _update(self) -> None:
        result, analysing = self._session.result, self._session.is_analysing
        headline = Project(result, self._session.verdicts.review).headline
        self.headline.setText(f"Preliminary: {headline}" if result.preliminary else headline)
        rate = format_error_rate(result)
        self.error_rate.setText(rate[0].upper() + rate[1:])
        about = [result.dataset.source.name, f"read as {result.dataset.kind.replace('table', 'a table')}"]
        if excluded := int(result.excluded.sum()):
            about.append(f"learned without {format_count(excluded, 'excluded item')}")
        if skipped := len(result.dataset.receipt.skipped):
            about.append(f"{skipped:,} skipped")
        if analysing:
            about.append("slower methods are still running" if result.preliminary else "updating…")
        self.about.setText(" · ".join(about))
        self.finish.setVisible(result.preliminary and not analysing)
        self.compare.setText(escape_mnemonics(f"Compared with: {self._format_comparison()}"))

    def _format_comparison(self) -> str:
        result = self._session.result
        parts = [result.settings.get("reference_where") or result.reference_name, _summarize_design(result)]
        text = ", ".join(filter(None, parts)) or "all items"
        return text if len(text) <= MAX_BUTTON_TEXT_LENGTH else f"{text[:MAX_BUTTON_TEXT_LENGTH]}…"


def _summarize_design(result: Result) -> str:
    """Return a short label for the design; the line under the headline has the details."""
    design = result.design
    if result.on_curves:
        return "the dose curve"
    if design.series_axis or (has_series(result) and not has_replicates(result)):
        return "its series"
    if result.additive_factors:
        return "the model"
    if len(design.grouping) > 1 or not set(VIRTUAL_COLUMNS).isdisjoint(design.grouping):
        return "replicates"
    if names := design.grouping or design.batches:
        return f"same {format_column_names(names)}"
    return "the model" if design else ""
