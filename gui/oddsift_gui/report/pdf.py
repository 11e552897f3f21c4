"""Sets the template's blocks on pages.

Qt would break a page in the middle of a card, and hold up the window while it lays out one long document. So the
template marks where each block begins, with a comment that names its role, and each block is laid out on its own.
"""

import re
from dataclasses import dataclass

from PySide6.QtCore import QBuffer, QLocale, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QPageLayout, QPageSize, QPainter, QPdfWriter, QTextDocument

from oddsift import __version__
from oddsift.progress import Progress
from oddsift_gui.theme import LIGHT

PAGE_SIZES = {"A4": QPageSize.PageSizeId.A4, "Letter": QPageSize.PageSizeId.Letter}
FONTS = ["Segoe UI", "Helvetica Neue", "Noto Sans", "Liberation Sans", "DejaVu Sans"]
WIDTH = 660  # in 1/96 inch, as are all lengths here
TOP = 56
BOTTOM = 68
SPACE_BEFORE = {"heading": 20, "subheading": 14, "lead": 5, "block": 8, "line": 3, "header": 6, "row": 0}
KEPT_WITH_NEXT = ("heading", "subheading", "lead", "header")
END_OF_SUMMARY = "body"  # an empty block, after which a summary that fits on the first page has that page to itself


@dataclass(frozen=True)
class Block:
    role: str
    document: QTextDocument

    @property
    def height(self) -> float:
        return self.document.size().height()


@dataclass(frozen=True)
class Placement:
    block: Block
    top: float
    skipped: float = 0  # how much of a long block stands on earlier pages


def get_default_paper() -> str:
    """Return the paper size for the system locale."""
    return "Letter" if QLocale.system().territory() in (QLocale.Country.UnitedStates, QLocale.Country.Canada) else "A4"


def render_pdf(page: str, style: str, title: str, paper: str, progress: Progress) -> bytes:
    """Render in memory, because Qt reports no error when a file cannot be written."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageLayout(QPageLayout(QPageSize(PAGE_SIZES[paper]), QPageLayout.Orientation.Portrait, QMarginsF()))
    writer.setResolution(96)
    writer.setTitle(title)
    writer.setCreator(f"Oddsift {__version__}")
    page_height = writer.height() - TOP - BOTTOM
    pages = _paginate(_parse_blocks(page, style, progress), page_height)
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.translate((writer.width() - WIDTH) / 2, TOP)
        for number, placements in enumerate(pages, start=1):
            if number > 1:
                writer.newPage()
            for placement in placements:
                progress("Writing the PDF", number / len(pages))
                _draw_block(painter, placement, page_height)
            _draw_footer(painter, title, f"Page {number} of {len(pages)}", page_height)
    return bytes(buffer.data().data())


def _create_font() -> QFont:
    font = QFont(FONTS)
    font.setPixelSize(12)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def _parse_blocks(page: str, style: str, progress: Progress) -> list[Block]:
    parts = re.split(r"<!--(\w+)-->", page)[1:]
    blocks: list[Block] = []
    for role, html in zip(parts[::2], parts[1::2], strict=True):
        progress("Laying out the pages", 2 * len(blocks) / len(parts))
        document = QTextDocument()
        document.setDefaultFont(_create_font())
        document.setDefaultStyleSheet(style)
        document.setDocumentMargin(0)
        document.setUseDesignMetrics(True)
        document.setHtml(f"<body>{html.strip()}</body>")
        document.setTextWidth(WIDTH)
        document.size()  # lays it out now, between two calls of `progress`
        blocks.append(Block(role, document))
    return blocks


def _paginate(blocks: list[Block], page_height: float) -> list[list[Placement]]:
    pages: list[list[Placement]] = [[]]
    used_height, header = 0.0, None
    for index, block in enumerate(blocks):
        header = block if block.role == "header" else header if block.role == "row" else None
        if block.role == END_OF_SUMMARY:
            used_height = page_height if len(pages) == 1 else used_height
            continue
        if pages[-1] and used_height + _compute_required_height(blocks, index) > page_height:
            repeats = header is not None and block.role == "row" and header.height + block.height <= page_height
            pages.append([Placement(header, 0)] if header and repeats else [])
            used_height = sum(placement.block.height for placement in pages[-1])
        top = used_height + SPACE_BEFORE[block.role] if used_height else 0
        pages[-1].append(Placement(block, top))
        used_height = top + block.height
        if block.height > page_height:  # a very long note: Qt breaks it between lines
            block.document.setPageSize(QSizeF(WIDTH, page_height))
            if top:
                pages.append([Placement(pages[-1].pop().block, 0)])
            pages += [[Placement(block, 0, part * page_height)] for part in range(1, block.document.pageCount())]
            used_height = page_height
    return pages


def _compute_required_height(blocks: list[Block], index: int) -> float:
    """The height of a block, and of those that must follow it on the same page."""
    block = blocks[index]
    follows = block.role in KEPT_WITH_NEXT and index + 1 < len(blocks)
    return SPACE_BEFORE[block.role] + block.height + (_compute_required_height(blocks, index + 1) if follows else 0)


def _draw_block(painter: QPainter, placement: Placement, page_height: float) -> None:
    painter.save()
    painter.translate(0, placement.top - placement.skipped)
    placement.block.document.drawContents(painter, QRectF(-1, placement.skipped, WIDTH + 2, page_height))
    painter.restore()


def _draw_footer(painter: QPainter, title: str, number: str, page_height: float) -> None:
    font, line = _create_font(), QRectF(0, page_height + 14, WIDTH, 16)
    font.setPixelSize(10)
    painter.setFont(font)
    painter.setPen(QColor(LIGHT.muted))
    painter.drawText(line, painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, WIDTH - 120))
    painter.drawText(line, Qt.AlignmentFlag.AlignRight, number)
