"""The views that show one figure of all the items."""

from functools import partial
from itertools import combinations

import numpy as np
from PySide6.QtWidgets import QSizePolicy

from oddsift import analysis
from oddsift.data import Curves, Table
from oddsift.errors import OddsiftError
from oddsift_gui.figures import build_curves_figure, build_map_figure, build_outlier_map_figure, build_score_figure
from oddsift_gui.figures.overview import build_nonlinear_map_figure, build_pair_figure, select_measurement_pair
from oddsift_gui.figures.suiting import has_map, has_pattern, has_samples
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.widgets.basic import STRETCH, Choice, create_button, create_label, create_row
from oddsift_gui.widgets.error_rate import ErrorRateBox

NONLINEAR_MAPS = {"isomap": "Isomap", "tsne": "t-SNE"}


class ColoredView(PlotView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.color = self.add_color_choice()


class MapView(ColoredView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.axes = self.add_choice("Axes", Choice("Axes of the map"))
        self.axes.setToolTip("Dimensions of the classical MDS map, the most telling first, or a nonlinear map.")
        self._embeddings: dict[str, np.ndarray] = {}
        self._embedded_space = session.result.space

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return has_map(session.result)

    def refresh(self) -> None:
        result = self.session.result
        pairs = combinations(range(result.embedding.shape[1]), 2)
        self.axes.offer(
            [*((pair, f"Dimensions {pair[0] + 1}, {pair[1] + 1}") for pair in pairs), *NONLINEAR_MAPS.items()]
        )
        if result.space is not self._embedded_space:
            self._embeddings, self._embedded_space = {}, result.space
        projection = self.axes.value
        if projection not in NONLINEAR_MAPS or projection in self._embeddings:
            super().refresh()
            return

        def show(embedding: np.ndarray) -> None:
            self._embeddings[projection] = embedding
            self.invalidate()

        def handle_error(error: OddsiftError) -> None:
            self.axes.setCurrentIndex(0)
            self.session.refused.emit(error)

        task, title = (
            partial(analysis.compute_nonlinear_embedding, result, projection),
            f"Making the {NONLINEAR_MAPS[projection]} map",
        )
        self.session.jobs.start(self, task, show, handle_error, executor_name="slow views", title=title)

    def create_builder(self) -> FigureBuilder:
        result, color, projection = self.session.result, self.color.value, self.axes.value
        if projection in NONLINEAR_MAPS:
            embedding = self._embeddings[projection]
            return lambda _: build_nonlinear_map_figure(result, embedding, NONLINEAR_MAPS[projection], color)
        return lambda _: build_map_figure(result, color, projection)


class OutlierMapView(ColoredView):
    @staticmethod
    def is_applicable(session: Session) -> bool:
        return has_pattern(session.result)

    def create_builder(self) -> FigureBuilder:
        result, color = self.session.result, self.color.value
        return lambda _: build_outlier_map_figure(result, color)


class ScoreView(ColoredView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.error_rate = ErrorRateBox(session)
        reset = create_button("Reset", partial(session.set_error_rate, None), "link")
        self.rows.insertLayout(2, create_row(create_label("Error rate", "heading"), self.error_rate, reset, STRETCH))

    def create_builder(self) -> FigureBuilder:
        result, color = self.session.result, self.color.value
        return lambda _: build_score_figure(result, color)


class PairView(ColoredView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.x_choice, self.y_choice = Choice("Horizontal measurement"), Choice("Vertical measurement")
        self.rows.insertLayout(
            2, create_row(create_label("Across", "muted"), self.x_choice, create_label("Up", "muted"), self.y_choice)
        )
        for choice in (self.x_choice, self.y_choice):
            choice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            choice.currentIndexChanged.connect(self.reset_view)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        content = session.dataset.content
        return isinstance(content, Table) and len(content.names) > 1 and not has_samples(session.result)

    def refresh(self) -> None:
        result, item, is_first = self.session.result, self.session.selection.current, self.y_choice.value is None
        assert isinstance(result.pool.content, Table)
        for choice in (self.x_choice, self.y_choice):
            choice.offer(enumerate(result.pool.content.names))
        if is_first:
            self.session.jobs.start(self, lambda _: select_measurement_pair(result, item), self._show_pair)
        else:
            super().refresh()

    def create_builder(self) -> FigureBuilder:
        result, color, x_index, y_index = (
            self.session.result,
            self.color.value,
            self.x_choice.value,
            self.y_choice.value,
        )
        return lambda _: build_pair_figure(result, x_index, y_index, color)

    def _show_pair(self, pair: tuple[int, int]) -> None:
        for choice, measurement in zip((self.x_choice, self.y_choice), pair, strict=True):
            choice.show_value(measurement)
        self.invalidate()


class CurvesView(PlotView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        assert isinstance(session.dataset.content, Curves)
        self._curves = session.dataset.content
        self.channel = Choice("Channel", enumerate(self._curves.channels))
        if len(self._curves.channels) > 1:
            self.add_choice("Channel", self.channel)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return isinstance(session.dataset.content, Curves)

    def create_builder(self) -> FigureBuilder:
        result, curves, channel = self.session.result, self._curves, self.channel.value
        return lambda _: build_curves_figure(curves, analysis.compute_curve_band(result), result.flagged, channel)
