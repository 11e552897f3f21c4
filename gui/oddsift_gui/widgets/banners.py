"""Messages shown in the window, until they are dismissed or no longer true."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QLayout, QWidget

from oddsift.wording import format_count
from oddsift_gui.widgets.basic import create_button, create_column, create_label, create_row, set_style_role

Actions = Mapping[str, Callable[[], object]]
MAX_TEXT_LENGTH = 600


class Banner(QFrame):
    def __init__(
        self, text: str, actions: Actions, alert: bool, dismiss: Callable[[], None], on_next: Callable[[], None]
    ) -> None:
        super().__init__()
        self.text, self.alert = text, alert
        self.setProperty("role", "alert" if alert else "")
        text_label = create_label(text if len(text) <= MAX_TEXT_LENGTH else text[:MAX_TEXT_LENGTH] + "…", wrap=True)
        text_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons = [create_button(name, callback, "link") for name, callback in actions.items()]
        self.others = create_button("", on_next, "link", "Show the next message.")
        line = create_row(text_label, *buttons, create_button("Dismiss", dismiss, "link"), self.others)
        line.setStretch(0, 1)
        line.setContentsMargins(12, 6, 8, 6)
        self.setLayout(line)


class Banners(QWidget):
    """At most one message per name. Only the newest is visible, with a count of the queued ones."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, Banner] = {}  # the last is in front
        self._rows = create_column()
        self.setLayout(self._rows)
        self.hide()

    def tell(self, name: str, text: str, actions: Actions | None = None, alert: bool = False) -> None:
        self.dismiss(name)
        self.shown[name] = Banner(text, actions or {}, alert, lambda: self.dismiss(name), self._rotate_banners)
        self._rows.addWidget(self.shown[name])
        self._show_top_banner()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))

    def show_problem(self, error: Exception) -> None:
        self.tell("problem", str(error), alert=True)

    def dismiss(self, *names: str) -> None:
        for name in names:
            if banner := self.shown.pop(name, None):
                banner.hide()
                banner.deleteLater()
        self._show_top_banner()

    def move_to(self, layout: QLayout) -> None:
        layout.addWidget(self)
        self._show_top_banner()

    def _rotate_banners(self) -> None:
        name, top_banner = self.shown.popitem()
        self.shown = {name: top_banner, **self.shown}
        self._show_top_banner()

    def _show_top_banner(self) -> None:
        self.setVisible(bool(self.shown))
        if not self.shown:
            return
        *queued, top_banner = self.shown.values()
        for banner in queued:
            banner.hide()
        warning_count = sum(banner.alert for banner in queued)
        noun = "other warning" if warning_count == len(queued) else "other message"
        top_banner.others.setText(f"{format_count(len(queued), noun)} ›")
        set_style_role(top_banner.others, "warning link" if warning_count else "link")
        top_banner.others.setVisible(bool(queued))
        top_banner.show()
