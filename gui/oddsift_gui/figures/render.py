"""A figure as PNG or SVG. Needs a QApplication; may be called from any thread."""

import atexit
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from io import BytesIO

from PIL import Image
from PySide6.QtCore import QBuffer, QCoreApplication, QEvent, QObject, QRectF, QSize, Qt, Signal, Slot
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator

from oddsift.progress import Progress, ignore_progress
from oddsift_gui.figures.canvas import BLANK_FIGURE, Canvas
from oddsift_gui.figures.model import Figure
from oddsift_gui.theme import LIGHT


def render_image(
    figure: Figure, width: int, height: int, scale: float = 2, progress: Progress = ignore_progress
) -> QImage:
    """Lay out `figure` at `width` by `height` logical pixels (text is 12 high), and render at `scale` times
    that size.
    """
    image = QImage(round(width * scale), round(height * scale), QImage.Format.Format_RGB32)
    _run_on_gui_thread(lambda: _paint(figure, QSize(width, height), image, scale), progress)
    return image


def render_png(
    figure: Figure, width: int, height: int, scale: float = 2, progress: Progress = ignore_progress
) -> bytes:
    image = render_image(figure, width, height, scale, progress).convertToFormat(QImage.Format.Format_RGB888)
    size, encoded = (image.width(), image.height()), BytesIO()
    # Pillow lets other threads run while it compresses.
    Image.frombytes("RGB", size, bytes(image.constBits()), "raw", "RGB", image.bytesPerLine()).save(encoded, "PNG")
    return encoded.getvalue()


def render_svg(figure: Figure, width: int, height: int, progress: Progress = ignore_progress) -> bytes:
    def draw() -> bytes:
        buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        generator.setOutputDevice(buffer)
        generator.setSize(QSize(width, height))
        generator.setViewBox(QRectF(0, 0, width, height))
        generator.setResolution(96)
        generator.setTitle(figure.caption)
        generator.setDescription("Drawn by Oddsift")
        _paint(figure, QSize(width, height), generator, 1)
        return bytes(buffer.data().data())

    return _run_on_gui_thread(draw, progress)


def _paint(figure: Figure, size: QSize, device: QImage | QSvgGenerator, scale: float) -> None:
    canvas = _get_offscreen_canvas()
    canvas.resize(size)
    canvas.show()
    canvas.pen_scale = scale
    canvas.draw(figure, LIGHT)
    for _ in range(3):  # the page, then the plot, then the view settle their sizes
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    canvas.show_all()
    with QPainter(device) as painter:
        canvas.paint_to(painter, QRectF(0, 0, size.width() * scale, size.height() * scale))
    canvas.draw(BLANK_FIGURE, LIGHT)
    canvas.hide()


@cache
def _get_offscreen_canvas() -> Canvas:
    canvas = Canvas()
    canvas.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    canvas.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
    atexit.register(canvas.close)  # Qt crashes if it destroys the scene itself at exit
    return canvas


class _GuiThreadDispatcher(QObject):
    """Runs work on the GUI thread, the only one on which Qt draws a scene."""

    posted = Signal(object, object)

    @Slot(object, object)
    def run(self, task: Callable[[], object], future: Future) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)


@cache
def _get_dispatcher() -> _GuiThreadDispatcher:
    application = QCoreApplication.instance()
    assert application is not None, "rendering a figure needs a QApplication"
    dispatcher = _GuiThreadDispatcher()
    dispatcher.moveToThread(application.thread())
    dispatcher.posted.connect(dispatcher.run)
    return dispatcher


def _run_on_gui_thread[Outcome](task: Callable[[], Outcome], progress: Progress) -> Outcome:
    future: Future[Outcome] = Future()
    _get_dispatcher().posted.emit(task, future)
    try:
        while wait([future], timeout=0.1).not_done:
            progress("Drawing figures")  # a closing window cancels here, instead of waiting for ever
    finally:
        future.cancel()
    return future.result()
