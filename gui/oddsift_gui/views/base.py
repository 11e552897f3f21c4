"""Base classes of the views, which are created when first shown and refreshed only while visible."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from oddsift.progress import Progress
from oddsift.results.finding import Finding
from oddsift_gui.figures import Figure
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import STRETCH, Choice, create_button, create_column, create_label, create_row
from oddsift_gui.widgets.linked_figure import LinkedFigure

FigureBuilder = Callable[[Progress], Figure]


class View(QWidget):
    detail_requested = Signal()
    import_requested = Signal()

    def __init__(self, session: Session, title: str) -> None:
        super().__init__()
        self.session, self.title = session, title
        self.caption = create_label(role="muted", wrap=True)  # one line on how to read the view
        self._is_stale = True
        session.result_changed.connect(self.invalidate)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return True

    def refresh(self) -> None:
        """Bring the view up to date with the result."""

    def show_finding(self, finding: Finding) -> None:
        """Set the view's controls to the subject of `finding`."""

    def invalidate(self) -> None:
        self._is_stale = not self.isVisible()
        if self.isVisible():
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self.invalidate()


class PlotView(View):
    """A view of one linked figure, which `create_builder` defines."""

    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.plot = LinkedFigure(session, title)
        self.controls = create_row(spacing=6)
        self.lasso = create_button(
            "Lasso", role="link", tip="Drag around items to select them. Shift and drag does the same."
        )
        self.lasso.setCheckable(True)
        self.lasso.toggled.connect(self.plot.set_lassoing)
        fit_button = create_button(
            "Show all", self.plot.show_all, "link", "Show the whole plot. Scroll to zoom, and drag to move."
        )
        self.rows = create_column(
            create_row(self.controls, STRETCH, self.lasso, fit_button, spacing=0), self.plot, self.caption, spacing=6
        )
        self.rows.setStretch(1, 1)
        self.setLayout(self.rows)

    def create_builder(self) -> FigureBuilder:
        """Runs on the GUI thread and reads the controls; what it returns runs on the worker."""
        raise NotImplementedError

    def add_choice(self, text: str, choice: Choice, keeps_view: bool = False) -> Choice:
        self.controls.addWidget(create_label(text, "muted"))
        self.controls.addWidget(choice)
        self.controls.addSpacing(6)
        choice.currentIndexChanged.connect(self.invalidate if keeps_view else self.reset_view)
        return choice

    def add_color_choice(self) -> Choice:
        """Add a drop-down list whose value is an annotation's name, or None for the score."""
        annotations = self.session.dataset.annotations
        choice = Choice("Colour by", [(None, "Score"), *((name, name) for name in annotations)])
        return self.add_choice("Colour", choice, keeps_view=True) if annotations else choice

    def reset_view(self) -> None:
        self.plot.zoomed = False
        self.invalidate()

    def refresh(self) -> None:
        self.session.jobs.start(self, self.create_builder(), self.show_figure)

    def show_figure(self, figure: Figure) -> None:
        self.plot.show_figure(figure, keep_view=figure.box == self.plot.figure.box)
        self.caption.setText(figure.caption)
