"""One image at full size, with zoom and contrast."""

import numpy as np
from PySide6.QtWidgets import QCheckBox, QWidget

from oddsift.data import Images
from oddsift.errors import OddsiftError
from oddsift.kinds.details import ImageDetail
from oddsift_gui.figures import Figure
from oddsift_gui.figures.item import build_picture_figure, render_heat_overlay
from oddsift_gui.figures.model import Box, Raster
from oddsift_gui.state.current_item import ExplainedItem
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import create_column, create_label, create_row, create_slider
from oddsift_gui.widgets.figure_view import FigureView

SLIDER_STEP_COUNT = 200
USAGE_TEXT = "Scroll to zoom, drag to move, double-click to see it whole. Contrast changes only what you see."
MISSING_FILE_TEXT = "The image's file cannot be read now, so this is the small copy that was kept."


class ImageViewer(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._loaded: tuple[np.ndarray, np.ndarray] | None = None  # pixels and heat
        self.view, self.caption = FigureView(session, "Image"), create_label(USAGE_TEXT, "muted", wrap=True)
        # The white level reaches half the set's range beyond it, to show what the usual scale clips.
        self.black, self.white = (
            create_slider("Black level", 0, SLIDER_STEP_COUNT, 0),
            create_slider("White level", 0, 3 * SLIDER_STEP_COUNT // 2, SLIDER_STEP_COUNT),
        )
        self.tint = QCheckBox("Tint unusual regions")
        controls = create_row(create_label("Black"), self.black, create_label("White"), self.white, self.tint)
        self.setLayout(create_column(self.view, controls, self.caption))
        for change in (self.black.valueChanged, self.white.valueChanged, self.tint.toggled):
            change.connect(self._redraw)

    def show_item(self, explained: ExplainedItem) -> None:
        detail, item, images = explained.explanation.detail, explained.explanation.item, self._images
        assert isinstance(detail, ImageDetail)

        def load(_: object) -> tuple[np.ndarray, str]:
            from oddsift.readers.images import load_image

            if not images.files[item].path:  # a generated example, whose preview is the whole image
                return images.previews[item], USAGE_TEXT
            try:
                return load_image(images.files[item]), USAGE_TEXT
            except OddsiftError, OSError:
                return images.previews[item], MISSING_FILE_TEXT

        def show(loaded: tuple[np.ndarray, str]) -> None:
            self._loaded, self.view.zoomed = (loaded[0], detail.heat), False
            self.caption.setText(loaded[1])
            self._redraw()

        self._session.jobs.start(self, load, show)

    @property
    def _images(self) -> Images:
        assert isinstance(self._session.dataset.content, Images)
        return self._session.dataset.content

    def _redraw(self) -> None:
        if self._loaded is None:
            return
        (pixels, heat), images = self._loaded, self._images
        levels = np.array([self.black.value(), max(self.white.value(), self.black.value() + 1)])
        low, high = images.low + levels / SLIDER_STEP_COUNT * (images.high - images.low)
        tint = heat if self.tint.isChecked() else None
        self._session.jobs.start(
            self.view,
            lambda _: _build_figure(pixels, low, high, tint),
            lambda figure: self.view.show_figure(figure, keep_view=True),
        )


def _build_figure(pixels: np.ndarray, low: float, high: float, heat: np.ndarray | None) -> Figure:
    from oddsift.kinds.images.pixels import to_rgb

    box = Box(0, pixels.shape[1], 0, pixels.shape[0])
    overlay = [] if heat is None else [Raster(render_heat_overlay(heat), box)]
    return build_picture_figure(USAGE_TEXT, box, (Raster(to_rgb(pixels, low, high), box), *overlay))
