"""Omics samples side by side."""

from oddsift_gui.figures import suiting
from oddsift_gui.figures.samples import build_boxes_figure, build_correlation_figure
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.views.experiment import get_excluded_mask


class BoxesView(PlotView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        session.verdicts.changed.connect(self.invalidate)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_samples(session.result)

    def create_builder(self) -> FigureBuilder:
        result, excluded = self.session.result, get_excluded_mask(self.session)
        return lambda _: build_boxes_figure(result, excluded)


class CorrelationView(PlotView):
    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_samples(session.result)

    def create_builder(self) -> FigureBuilder:
        result = self.session.result
        return lambda _: build_correlation_figure(result)
