"""Where the user says what is in each well of a plate. The labels become annotations, and supply the design."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtWidgets import QButtonGroup, QWidget

from oddsift.data import Table
from oddsift.data.design import NEIGHBOURS
from oddsift.data.labels import find_column, parse_amounts
from oddsift.data.layout import Layout, format_layout_entries, parse_layout
from oddsift.data.wells import find_plate_shape
from oddsift.regression.doses import MIN_CURVE_DOSE_COUNT
from oddsift.settings import NONE
from oddsift_gui.state.design_settings import GUESSED, DesignColumns
from oddsift_gui.state.request import Request
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_label, create_row, escape_mnemonics
from oddsift_gui.widgets.dialogs import Dialog
from oddsift_gui.widgets.plate_grid import PlateGrid

LAYERS = ("Sample", "Treatment", "Dose")
DOSE_LAYER = "Dose"
SIZE = (980, 560)
HELP = (
    "Drag over wells, type their label and press Enter; or paste the layout from a spreadsheet. Wells with the same "
    "labels are replicates. Give standards their concentration under Dose, and a curve is fitted through them."
)


class LayoutEditor(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "The plate's layout")
        self._session, wells = session, session.loaded.wells
        assert wells is not None
        self.layers = parse_layout(session.dataset.source.options.get("layout", ()))
        self._previous_layers = set(self.layers)
        for name in LAYERS:
            is_file_column = name not in self._previous_layers and find_column(session.dataset, name)
            self.layers.setdefault(f"{name} (layout)" if is_file_column else name, {})
        self.grid, self.problem = PlateGrid(*find_plate_shape(wells)), create_label(role="alert", wrap=True)
        self.grid.refused.connect(self.problem.setText)
        tabs = QButtonGroup(self)
        for name, labels in self.layers.items():
            tab = create_button(escape_mnemonics(name), partial(self.grid.show_labels, labels), "tab")
            tab.setCheckable(True)
            tabs.addButton(tab)
        tabs.buttons()[0].click()
        clear = create_button("Clear the selected", partial(self.grid.paint_selection, ""), "link")
        tools = create_row(*tabs.buttons(), STRETCH, clear, create_button("Paste", self.grid.paste), spacing=4)
        buttons = create_row(
            self.problem, create_button("Apply", self._apply_layout, "primary"), create_button("Cancel", self.reject)
        )
        buttons.setStretch(0, 1)
        heading_labels = create_label("The plate's layout", "title"), create_label(HELP, "muted", wrap=True)
        self.setLayout(create_column(*heading_labels, tools, self.grid, buttons, spacing=10, margin=18))
        self.resize(*SIZE)
        self.grid.setFocus()

    def _apply_layout(self) -> None:
        layout, session = {name: labels for name, labels in self.layers.items() if labels}, self._session
        self.accept()
        if layout or self._previous_layers:
            source, opened = session.dataset.source, session.loaded.request
            entries, settings = format_layout_entries(layout), self._build_design_settings(layout)
            session.reopen_requested.emit(
                Request(source.paths, opened.text, opened.example, layout=entries, settings=settings)
            )

    def _build_design_settings(self, layout: Layout) -> dict[str, Any]:
        """The layout's columns join those of the file that are in use. With none left, the design is guessed."""
        if not layout:
            return dict(GUESSED)
        design, removed_columns = self._session.result.design, {*self._previous_layers, *NEIGHBOURS}
        is_table = isinstance(self._session.dataset.content, Table)
        doses = [
            name for name in layout if name.startswith(DOSE_LAYER) and is_table and _are_doses(layout[name].values())
        ]
        dose = next(iter(doses), None if design.dose in removed_columns else design.dose)
        conditions = [
            *(name for name in design.conditions if name not in removed_columns),
            *(name for name in layout if name != dose),
        ]
        batches = [name for name in design.batches if name not in removed_columns]
        axis = None if dose else design.series_axis
        return asdict(DesignColumns(tuple(conditions) or NONE, tuple(batches) or None, dose, axis))


def _are_doses(labels: Iterable[str]) -> bool:
    amounts = parse_amounts(pd.Index(sorted(set(labels))))
    return len(np.unique(amounts[~np.isnan(amounts)])) >= MIN_CURVE_DOSE_COUNT
