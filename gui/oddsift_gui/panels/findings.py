"""The findings, above the ranked list. Choosing one selects its items and opens the view that shows it.

Of duplicates it selects all but one copy. One that knows what would mend it has a button that does so.
"""

from functools import partial
from typing import cast

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from oddsift.project.duplicates import select_surplus_copies
from oddsift.project.record_texts import format_fix
from oddsift.results.finding import Finding
from oddsift.wording import format_count
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_label, create_row, escape_mnemonics
from oddsift_gui.widgets.item_grid import Index

MAX_HEIGHT = 170
BUTTON_HEIGHT = 22
HORIZONTAL_PADDING = 14  # left plus right
VERTICAL_PADDING = 10  # top plus bottom
HAS_BUTTON_ROLE = Qt.ItemDataRole.UserRole


class FindingDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        """Qt's own leaves out the style sheet's padding when it wraps, and so can be a line short."""
        width = cast(QListWidget, self.parent()).viewport().width()
        text_rect, text = QRect(0, 0, width - HORIZONTAL_PADDING, 0), self.displayText(index.data(), None)
        height = option.fontMetrics.boundingRect(text_rect, Qt.TextFlag.TextWordWrap, text).height() + VERTICAL_PADDING
        return QSize(width, height + (BUTTON_HEIGHT if index.data(HAS_BUTTON_ROLE) else 0))

    def displayText(self, value: str, _locale: object) -> str:
        """A long name may break after any of its parts."""
        return value.replace("_", "_\N{ZERO WIDTH SPACE}")

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        editor.setGeometry(option.rect.adjusted(0, option.rect.height() - BUTTON_HEIGHT - 3, 0, -3))


class FindingsPanel(QWidget):
    view_requested = Signal(object)
    accepted = Signal()  # a fix, whose button is about to go

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._findings: tuple[Finding, ...] | None = None
        self.list = QListWidget()
        self.list.setObjectName("findings")
        self.list.setAccessibleName("Findings")
        self.list.setItemDelegate(FindingDelegate(self.list))
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self._heading = create_label(role="heading")
        self.setLayout(create_column(self._heading, self.list, spacing=2))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        for signal in (self.list.itemClicked, self.list.itemActivated):
            signal.connect(self._select_finding)
        session.result_changed.connect(self._update)
        self._update()

    def _update(self) -> None:
        findings = self._session.result.findings
        if findings is not self._findings:
            self._findings = findings
            self.list.clear()
            for finding in findings:
                self._add_finding(finding)
            self._heading.setText(format_count(len(findings), "finding"))
            self.setVisible(bool(findings))
            self._fit_height()

    def _add_finding(self, finding: Finding) -> None:
        entry = QListWidgetItem(finding.text, self.list)
        entry.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        if finding.fix and {edit.column for edit in finding.fix} <= self._session.dataset.roles.keys():
            tooltip_text = "Correct it in Oddsift's copy of the data, and run the analysis again. It can be undone."
            accept = create_button(
                escape_mnemonics(format_fix(finding.fix)), partial(self._apply_fix, finding), "link", tooltip_text
            )
            container = QWidget()
            container.setLayout(create_row(accept, STRETCH))
            entry.setData(HAS_BUTTON_ROLE, True)
            self.list.setItemWidget(entry, container)

    def _apply_fix(self, finding: Finding) -> None:
        self._session.selection.select(finding.items)
        self._session.correct(finding.fix, finding.text, is_proposed=True)
        self.accepted.emit()

    def resizeEvent(self, _: object) -> None:
        self._fit_height()

    def _fit_height(self) -> None:
        self.list.doItemsLayout()
        content_height = sum(
            self.list.visualItemRect(self.list.item(row_index)).height() for row_index in range(self.list.count())
        )
        self.list.setFixedHeight(min(content_height + 4, MAX_HEIGHT))

    def _select_finding(self, entry: QListWidgetItem) -> None:
        finding = self._session.result.findings[self.list.row(entry)]
        is_duplicate, review = finding.check == "duplicate", self._session.verdicts.review
        self._session.selection.select(select_surplus_copies(finding, review) if is_duplicate else finding.items)
        self.view_requested.emit(finding)
