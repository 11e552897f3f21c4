"""Figures as images embedded in a report."""

import base64
from dataclasses import dataclass

from oddsift.progress import Progress
from oddsift_gui import figures
from oddsift_gui.figures.render import render_png
from oddsift_gui.report.pdf import WIDTH

MAX_HEIGHT = 500  # in pixels
LARGE_HEIGHT = 380
MEDIUM_HEIGHT = 310
DEFAULT_HEIGHT = 250  # three such figures fit on a page
SMALL_HEIGHT = 150


@dataclass(frozen=True)
class Picture:
    address: str  # a data: address, which holds the picture itself
    width: int
    height: int
    caption: str


def render_picture(
    figure: figures.Figure, width: int, height: int, progress: Progress, display_scale: float = 1
) -> Picture:
    """Lay out `figure` at `width` by `height`, for display at `display_scale` times that size."""
    encoded = base64.b64encode(render_png(figure, width, height, 2 * display_scale, progress)).decode("ascii")
    return Picture(
        f"data:image/png;base64,{encoded}", round(width * display_scale), round(height * display_scale), figure.caption
    )


def render_wide_picture(figure: figures.Figure, height: int, progress: Progress) -> Picture:
    return render_picture(figure, WIDTH, height, progress)
