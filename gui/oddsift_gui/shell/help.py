"""The offline manual and the About box."""

import platform
import re
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextTable,
)
from PySide6.QtWidgets import QListWidget, QTextBrowser, QWidget

from oddsift import __version__
from oddsift_gui.diagnostics import open_log_directory
from oddsift_gui.style import RESOURCE_DIRECTORY
from oddsift_gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_label,
    create_row,
    resize_within_screen,
)
from oddsift_gui.widgets.dialogs import Dialog

# The manual's pages in the order in which they are needed. Any others follow.
PAGE_ORDER = (
    "guide",
    "results",
    "experiments",
    "findings",
    "corrections",
    "projects-and-reports",
    "routine-checks",
    "formats",
)
MANUAL_SIZE = (1050, 660)
MAX_IMAGE_WIDTH = 720
IMAGE_PLACEHOLDER = "\N{OBJECT REPLACEMENT CHARACTER}"
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "torch", "networkx", "pyqtgraph")


def get_manual_directory() -> Path:
    """Return the manual's directory among the bundled resources, or docs/ in a checkout."""
    bundled_directory = RESOURCE_DIRECTORY / "manual"
    return bundled_directory if bundled_directory.is_dir() else RESOURCE_DIRECTORY.parents[1] / "docs"


def make_anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


class ManualPage(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("Manual page")
        self.document().setDocumentMargin(22)
        self.anchorClicked.connect(self._follow_link)
        self.sourceChanged.connect(self._apply_spacing)

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image = QImage(str(get_manual_directory() / "images" / QUrl(name).fileName()))
        if image.width() > MAX_IMAGE_WIDTH:
            ratio = self.devicePixelRatioF()
            image = image.scaledToWidth(round(MAX_IMAGE_WIDTH * ratio), Qt.TransformationMode.SmoothTransformation)
            image.setDevicePixelRatio(ratio)
        return image

    def _follow_link(self, link: QUrl) -> None:
        target = self.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
        elif Path(target.toLocalFile()).is_file():
            self.setSource(target)
            self._scroll_to_heading(target.fragment())

    def _scroll_to_heading(self, name: str) -> None:
        """Add an anchor to each heading, which Qt's Markdown import does not do, and scroll to the anchor `name`."""
        block = self.document().begin()
        while block.isValid():
            if block.blockFormat().headingLevel():
                anchor, heading = QTextCharFormat(), QTextCursor(block)
                anchor.setAnchor(True)
                anchor.setAnchorNames([make_anchor(block.text())])
                heading.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
                heading.mergeCharFormat(anchor)
            block = block.next()
        self.scrollToAnchor(name)

    def _apply_spacing(self) -> None:
        """Add margins to headings, images and tables. Style sheets do not apply to Qt's Markdown import."""
        block = self.document().begin()
        while block.isValid():
            if block.blockFormat().headingLevel() or block.text() == IMAGE_PLACEHOLDER:
                spacing = QTextBlockFormat()
                spacing.setTopMargin(18)
                spacing.setBottomMargin(10)
                QTextCursor(block).mergeBlockFormat(spacing)
            block = block.next()
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                table_format = table.format()
                table_format.setCellPadding(5)
                table_format.setBorder(0)
                table_format.setBottomMargin(10)
                table.setFormat(table_format)


class Manual(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Oddsift manual")
        self._files = sorted(get_manual_directory().glob("*.md"), key=_get_page_sort_key)
        self.pages, self.page = QListWidget(), ManualPage()
        self.pages.setWordWrap(True)
        self.pages.setAccessibleName("Pages of the manual")
        self.pages.setFixedWidth(220)
        self.pages.addItems([_read_heading(file) for file in self._files])
        self.pages.currentRowChanged.connect(self._show_page)
        self.page.sourceChanged.connect(self._select_page_row)
        self.pages.setCurrentRow(0)
        self.setLayout(create_row(self.pages, self.page, margin=10))
        resize_within_screen(self, *MANUAL_SIZE)

    def _show_page(self, page_index: int) -> None:
        if Path(self.page.source().toLocalFile()) != self._files[page_index]:
            self.page.setSource(QUrl.fromLocalFile(self._files[page_index]))

    def _select_page_row(self, source: QUrl) -> None:
        if (file := Path(source.toLocalFile())) in self._files:
            self.pages.setCurrentRow(self._files.index(file))


class About(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "About Oddsift")
        lines = [platform.platform(terse=True), f"Python {platform.python_version()}", f"Qt {qVersion()}"]
        self.versions = create_label(
            "\n".join(lines + [f"{name} {_get_library_version(name)}" for name in LIBRARIES]), "muted"
        )
        self.versions.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        labels = (
            create_label(f"Oddsift {__version__}", "headline"),
            create_label("Finds the odd items in lab data. MIT licence."),
        )
        buttons = create_row(
            create_button("Open the log folder", open_log_directory), STRETCH, create_button("Close", self.accept)
        )
        self.setLayout(create_column(*labels, self.versions, buttons, spacing=12, margin=22))


def _get_page_sort_key(file: Path) -> tuple[int, str]:
    return (*PAGE_ORDER, file.stem).index(file.stem), file.name


def _read_heading(file: Path) -> str:
    with file.open(encoding="utf-8") as text:
        return text.readline().lstrip("# ").strip()


def _get_library_version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:  # a bundle has the metadata of only some packages
        return getattr(sys.modules.get(library), "__version__", "(bundled)")
