"""The method and its settings, with a preview of how curves are prepared."""

import numpy as np

from oddsift import analysis
from oddsift.data import Curves
from oddsift.model.options import get_applicable_settings
from oddsift.progress import Progress
from oddsift_gui.figures import Figure, build_curves_figure
from oddsift_gui.state.design_settings import AUTOMATIC
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import (
    STRETCH,
    Card,
    create_button,
    create_column,
    create_label,
    create_row,
    create_scroll_area,
)
from oddsift_gui.widgets.figure_view import FigureView
from oddsift_gui.widgets.setting_form import SettingForm

HIDDEN_SETTINGS = (
    *AUTOMATIC,
    "reference_where",
    "error_rate",
    "sensitivity",
)  # in the header and on the score plot


class SettingsPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.form = SettingForm()
        self.done = create_button("Done", role="link")
        title = create_row(
            create_label("Settings", "title"),
            STRETCH,
            create_button("Back to automatic", self._reset, "link"),
            self.done,
        )
        fields = create_column(self.form, STRETCH)
        fields.setContentsMargins(0, 0, 8, 0)
        parts = create_column(title, create_scroll_area(fields), margin=14)
        self.preview: FigureView | None = None
        if isinstance(session.dataset.content, Curves):
            self.preview = FigureView(session, "Prepared curves", fixed=True)
            self.preview.setFixedHeight(170)
            parts.insertWidget(1, self.preview)
        self.setLayout(parts)
        self.form.changed.connect(lambda name, value: session.change_settings({name: value}))
        session.plan_changed.connect(self._update)
        self._update()

    def _reset(self) -> None:
        self._session.change_settings(
            {name: None for name in self._session.plan.settings if name not in HIDDEN_SETTINGS}
        )

    def _update(self) -> None:
        dataset, values = self._session.dataset, self._session.plan.settings
        declared = get_applicable_settings(dataset, values.get("method") or "auto")
        shown = [setting for setting in declared if setting.name not in HIDDEN_SETTINGS]
        self.form.show_settings(sorted(shown, key=lambda setting: setting.name == "seed"), values)
        if self.preview and isinstance(curves := dataset.content, Curves):

            def preview(_: Progress) -> Figure:
                return build_curves_figure(
                    curves, analysis.preview_curves(dataset, values), np.zeros(len(dataset), bool)
                )

            # The analysis itself tells the user about a setting that is refused.
            self._session.jobs.start(self, preview, self.preview.show_figure, lambda _: None)
