"""The residuals of the regression, for one response at a time."""

from oddsift.analysis.model_summary import ResponseModel, get_response_models
from oddsift_gui.figures import Figure, suiting
from oddsift_gui.figures.model import HIDDEN_AXIS, Box
from oddsift_gui.figures.residuals import build_residual_figure, select_response_model
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.views.experiment import get_excluded_mask
from oddsift_gui.widgets.basic import Choice

NO_MODEL = Figure(
    "No column predicts a measurement here, so there are no residuals.", Box(0, 1, 0, 1), x=HIDDEN_AXIS, y=HIDDEN_AXIS
)


class ResidualsView(PlotView):
    """It starts on the response in which the selected item has its largest residual."""

    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self._models: list[ResponseModel] = []
        self._result = session.result  # that `_models` belong to
        self.response = Choice("Measurement")
        self.response.setMinimumContentsLength(24)
        self.response.currentIndexChanged.connect(self.reset_view)
        self.controls.addWidget(self.response)
        self.response.hide()
        session.verdicts.changed.connect(self.invalidate)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_residuals(session.result)

    def refresh(self) -> None:
        result, item, chosen_title = self.session.result, self.session.selection.current, self.response.currentText()
        if self._models and self._result is result:
            super().refresh()
            return

        def load_models(_: object) -> tuple[list[ResponseModel], list[str], int]:
            models = get_response_models(result)
            titles = [model.title for model in models]
            if chosen_title in titles:
                return models, titles, titles.index(chosen_title)
            return models, titles, select_response_model(models, item) if models else 0

        def offer_models(loaded: tuple[list[ResponseModel], list[str], int]) -> None:
            (self._models, titles, index), self._result = loaded, result
            self.response.offer(enumerate(titles))
            self.response.show_value(index)
            self.response.setVisible(len(titles) > 1)
            PlotView.refresh(self)

        self.session.jobs.start(self, load_models, offer_models)

    def create_builder(self) -> FigureBuilder:
        if not self._models:
            return lambda _: NO_MODEL
        result, model, excluded = self._result, self._models[self.response.value], get_excluded_mask(self.session)
        return lambda _: build_residual_figure(result, model, excluded)
