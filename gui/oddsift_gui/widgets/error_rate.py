"""The error rate as a number, with the means to move it."""

from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QMenu, QWidget

from oddsift.calibration import constants, rates
from oddsift.wording import format_percent
from oddsift_gui.state.session import Session

PRESET_RATES = (0.001, 0.003, 0.01, 0.05, 0.1, 0.2)
HELP = (
    "The share of the flags that may be false. Clean data gets any flag about this often. Against a reference, it is "
    "the share of good items that may be flagged."
)


class ErrorRateMenu(QMenu):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self.aboutToShow.connect(self._populate_menu)

    def _populate_menu(self) -> None:
        self.clear()
        session, result = self._session, self._session.result
        if not result.has_error_rate:
            self.addAction("Analyse again, with an error rate", partial(session.change_settings, {"method": "auto"}))
            return
        default = rates.get_default_rate(bool(result.reference_name))
        for rate in PRESET_RATES:
            text = f"{format_percent(rate)} (usual)" if rate == default else format_percent(rate)
            action = self.addAction(text, partial(session.set_error_rate, None if rate == default else rate))
            action.setCheckable(True)
            action.setChecked(rate == result.error_rate)


class ErrorRateBox(QDoubleSpinBox):
    def __init__(self, session: Session) -> None:
        super().__init__(suffix=" %", decimals=2, minimum=0.01, maximum=100 * constants.MAX_ERROR_RATE)
        self._session = session
        self.setAccessibleName("Error rate")
        self.setToolTip(HELP)
        self.setKeyboardTracking(False)
        self._update()
        self.valueChanged.connect(lambda value: session.set_error_rate(value / 100))
        session.result_changed.connect(self._update)

    def _update(self) -> None:
        self.blockSignals(True)
        self.setValue(100 * self._session.result.error_rate)
        self.setEnabled(self._session.result.has_error_rate)
        self.blockSignals(False)
