"""The ranked list, with its search, filter and order."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QLineEdit

from oddsift.data.correction import iter_corrections
from oddsift_gui.panels.findings import FindingsPanel
from oddsift_gui.state.listing import FILTERS, MORE_LIKE, ORDERS, ByColumn
from oddsift_gui.state.session import Session
from oddsift_gui.theme import BORDERLINE_COLOR, FLAGGED_COLOR
from oddsift_gui.widgets.basic import Card, Choice, create_button, create_column, create_label, create_row
from oddsift_gui.widgets.item_grid import ItemGrid, ItemModel
from oddsift_gui.widgets.item_painting import ItemDelegate, create_text_font, get_status_tag, paint_text

ROW_HEIGHT = 46


class RankingDelegate(ItemDelegate):
    def paint_item(self, painter: QPainter, area: QRect, item: int) -> None:
        result = self.session.result
        flagged, rank = bool(result.flagged[item]), str(result.ranks[item])
        if flagged or result.worth_a_look[item]:
            painter.fillRect(
                area.left() + 4,
                area.top() + 9,
                3,
                area.height() - 18,
                QColor(FLAGGED_COLOR if flagged else BORDERLINE_COLOR),
            )
        indent = 16 + 7 * max(len(rank), 2)
        top = QRect(area.left() + indent + 4, area.top() + 5, area.width() - indent - 12, 19)
        number = QRect(area.left(), top.top(), indent - 4, top.height())
        paint_text(painter, number, rank, "muted", align=Qt.AlignmentFlag.AlignRight)
        tag_width = paint_text(painter, top, *get_status_tag(self.session, item), 11, True, Qt.AlignmentFlag.AlignRight)
        name_rect = top.adjusted(0, 0, -tag_width - 6, 0)
        name = self.items.fit_name(item, create_text_font(13, flagged), name_rect.width())
        paint_text(painter, name_rect, name, "text", 13, flagged, elide=Qt.TextElideMode.ElideMiddle)
        paint_text(painter, top.translated(0, 18), result.reasons[item], "muted")


class RankingPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, listing = session, session.listing
        self.search = QLineEdit(placeholderText="Search names, reasons and notes", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the list")
        self.filter = Choice("Which items to list", [(name, name) for name in FILTERS])
        self.order = Choice("Order of the list")
        self.list = ItemGrid(ItemModel(session), "Ranked items", ROW_HEIGHT)
        self.list.setItemDelegate(RankingDelegate(self.list))
        self.list.horizontalHeader().setStretchLastSection(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.count = create_label(role="muted", wrap=True)
        hint = "Excluded items can hide others. They stay listed, but no longer shape what counts as normal."
        self.again = create_button("Run again without the excluded", session.run_without_excluded, "link", hint)
        hint = "List first the unreviewed items that resemble those you excluded. Ranks and scores do not change."
        self.more = create_button("Find more like these", listing.find_more, "link", hint)
        hint = "Each group's statistics and the differences between groups, with and without what you excluded."
        self.effects = create_button("What do the exclusions change?", role="link", tip=hint)
        self.finish = create_button("Run again with the corrections", session.run, "link")
        self.findings = FindingsPanel(session, self)
        parts = self.findings, self.search, create_row(self.filter, self.order), self.list, self.count
        links = create_column(self.finish, self.again, self.more, self.effects, spacing=0)
        self.setLayout(create_column(*parts, links, spacing=6, margin=10))
        self.setMinimumWidth(280)
        self.search.textChanged.connect(lambda text: listing.update_query(search=text.strip()))
        self.search.returnPressed.connect(self.list.setFocus)
        self.filter.currentIndexChanged.connect(lambda: listing.update_query(show=self.filter.value))
        self.order.currentIndexChanged.connect(lambda: listing.update_query(order=self.order.value))
        for change in (listing.changed, session.verdicts.changed, session.plan_changed):
            change.connect(self._update)
        listing.refresh()
        self._update()

    def _update(self) -> None:
        session, order = self._session, self._session.listing.query.order
        reviewed = int((session.verdicts.review.codes != 0).sum())
        orders: list[tuple[str | ByColumn, str]] = [(name, name) for name in ORDERS]
        self.order.offer(orders + ([(order, f"By {order.name}")] if isinstance(order, ByColumn) else []))
        self.order.show_value(order)
        listed_count, count = len(session.listing.items), len(session.dataset)
        is_filtered = listed_count < count and not session.jobs.is_running(session.listing)
        status_texts = [
            f"{listed_count:,} of {count:,} listed" if is_filtered else "",
            f"{reviewed:,} reviewed" if reviewed else "",
        ]
        self.count.setText(
            " · ".join(filter(None, status_texts)) or "A flag is a reason to look, not a reason to delete."
        )
        self.again.setVisible(session.is_outdated)
        self.finish.setVisible(session.lacks_corrections)
        has_excluded = len(session.verdicts.review.find_items_with_verdict("exclude")) > 0
        self.more.setVisible(has_excluded and order != MORE_LIKE)
        self.effects.setVisible(
            has_excluded or any(correction.excludes for _, correction in iter_corrections(session.dataset.applied))
        )
