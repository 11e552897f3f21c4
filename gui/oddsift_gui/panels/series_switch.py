"""The link that reads series the other way: a table as curves, or curves as a table."""

from functools import partial

from PySide6.QtWidgets import QPushButton

from oddsift.data import Curves
from oddsift_gui.state.request import Request
from oddsift_gui.state.series_reading import find_other_reading
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import format_tooltip

TO_TABLE = "Judge each value instead", "Read the file again with one item for each value of each series."
TO_CURVES = "Judge whole curves instead", "Read the file again with one item for each series."


class SeriesSwitch(QPushButton):
    """It is hidden unless the data allows both readings."""

    def __init__(self, session: Session) -> None:
        text, tooltip_text = TO_TABLE if isinstance(session.dataset.content, Curves) else TO_CURVES
        super().__init__(text, autoDefault=False)
        self.setProperty("role", "link")
        self.setToolTip(format_tooltip(tooltip_text))
        self._session = session
        self._request: Request | None = None
        self.hide()
        self.clicked.connect(lambda: session.reopen_requested.emit(self._request))
        session.result_changed.connect(self._find_request)
        self._find_request()

    def _find_request(self) -> None:
        if self._request is None:
            task = partial(find_other_reading, self._session.result, self._session.loaded.request.text)
            self._session.jobs.start(self, task, self._offer_request, executor_name="slow views")

    def _offer_request(self, request: Request | None) -> None:
        self._request = request
        self.setVisible(request is not None)
