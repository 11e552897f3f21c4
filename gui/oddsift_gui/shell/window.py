"""The main window: the start screen, or the open document."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from oddsift_gui import preferences
from oddsift_gui.diagnostics import report_crash
from oddsift_gui.garbage import GuiThreadCollector
from oddsift_gui.jobs import Jobs
from oddsift_gui.shell.frame import WindowContext
from oddsift_gui.shell.menus import Menus
from oddsift_gui.shell.opener import Opener, get_local_paths
from oddsift_gui.shell.progress_strip import ProgressStrip
from oddsift_gui.shell.routine import PERSISTENT_BANNERS, Routine
from oddsift_gui.shell.start_screen import StartScreen
from oddsift_gui.widgets.banners import Banners
from oddsift_gui.widgets.basic import create_column, resize_within_screen, set_style_role

if TYPE_CHECKING:
    from oddsift_gui.shell.document import Document
    from oddsift_gui.state.session import Session

INITIAL_SIZE = (1340, 800)
STATUS_TIMEOUT_MS = 4000


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Oddsift")
        self.setAcceptDrops(True)
        self.document: Document | None = None
        self._collector = GuiThreadCollector(self)
        self.jobs, self.banners = Jobs(), Banners()
        self.opener = Opener(self.jobs, self.banners, self)
        self.routine = Routine(self, self.jobs, self.banners, self.opener)
        self.start_screen, self.progress = StartScreen(self.opener, self.routine.show_charts), ProgressStrip(self.jobs)
        self.menus = Menus(self, self.opener, self.routine, self.close_document, self.progress.cancel)
        self._build_layout()
        self.jobs.refused.connect(self.banners.show_problem)
        self.jobs.crashed.connect(self._on_crashed)
        self.opener.opened.connect(self._on_opened)
        self.progress.cancelled.connect(self._on_cancelled)
        self.start_screen.drop_area.open_button.setFocus()

    def close_document(self) -> None:
        if self.document:
            self.document.leave(partial(self._replace_document, None))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.routine.is_watching:
            event.ignore()
            self.routine.confirm_stop(self.close)
            return
        if self.document and not self.document.is_safe_to_close:
            event.ignore()
            self.document.leave(self._force_close)
            return
        preferences.open_settings().setValue("geometry", self.saveGeometry())
        self.hide()  # at once, even if a worker is in the middle of loading a library
        self._replace_document(None)
        self.routine.close()
        self.jobs.shut_down()
        self._collector.release()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if get_local_paths(event.mimeData()):
            set_style_role(self.start_screen.drop_area, "target")
            event.acceptProposedAction()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        set_style_role(self.start_screen.drop_area, "")

    def dropEvent(self, event: QDropEvent) -> None:
        set_style_role(self.start_screen.drop_area, "")
        self.opener.open_paths(get_local_paths(event.mimeData()))

    def _build_layout(self) -> None:
        self._pages, centre = QStackedWidget(), QWidget()
        self._pages.addWidget(self.start_screen)
        self._messages = create_column(self.banners)  # holds the banners while no document is open
        rows = create_column(self._messages, self._pages)
        rows.setStretch(1, 1)
        rows.setContentsMargins(12, 4, 12, 0)
        centre.setLayout(rows)
        self.setCentralWidget(centre)
        self.statusBar().addPermanentWidget(self.progress)
        self.statusBar().addPermanentWidget(self.routine.status)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setFixedHeight(28)
        self.statusBar().setContentsMargins(8, 0, 10, 0)
        self.progress.hide()
        geometry = preferences.open_settings().value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            resize_within_screen(self, *INITIAL_SIZE)

    def _on_opened(self, session: Session) -> None:
        if self.document is None:
            self._replace_document(session)
        elif session.loaded.changes:
            self.document.transfer_to(session, partial(self._replace_document, session))
        else:
            self.document.leave(partial(self._replace_unless_stale, session), on_cancelled=session.close)

    def _replace_unless_stale(self, session: Session) -> None:
        """Show `session`, or reopen its project if closing the previous document has just overwritten that file."""
        file = session.verdicts.file

        def proceed(is_stale: bool) -> None:
            self._replace_document(None if is_stale else session)
            if is_stale:
                session.close()
                self.opener.open(session.loaded.request)

        self.jobs.start(
            self, lambda _: file is not None and file.is_modified_externally, proceed, executor_name="files"
        )

    def _replace_document(self, session: Session | None) -> None:
        if self.document:
            self.banners.move_to(self._messages)
            self._pages.removeWidget(self.document.workspace)
            self.document.close()
            self._collector.schedule_full_collection()
        self.banners.dismiss(*(name for name in self.banners.shown if name not in PERSISTENT_BANNERS))
        self.statusBar().clearMessage()
        self.document = None
        self.opener.follow(session)
        if session:
            from oddsift_gui.shell.document import Document

            self.document = Document(
                session, WindowContext(self, self.banners, self.menus.export, self.menus.full_paths)
            )
            self.document.changed.connect(self.menus.update)
            self.document.import_requested.connect(self.opener.adjust_import)
            self.document.open_requested.connect(self.opener.open)
            self._pages.setCurrentIndex(self._pages.addWidget(self.document.workspace))
            self.banners.move_to(self.document.workspace.messages)
            self.document.workspace.ranking.list.setFocus()
            self.opener.comparison.follow(session)
        else:
            self.setWindowTitle("Oddsift")
        self.menus.document = self.document
        self.menus.update()

    def _force_close(self) -> None:
        self._replace_document(None)
        self.close()

    def _on_cancelled(self, key: object) -> None:
        if self.opener.is_opening(key):
            self.opener.cancel_opening()
        elif self.document and key is self.document.session:
            self.document.session.revert_plan()
        self.statusBar().showMessage("Cancelled.", STATUS_TIMEOUT_MS)

    def _on_crashed(self, error: BaseException) -> None:
        self.opener.opening.emit("")
        if self.document and not self.document.session.is_analysing:
            self.document.session.revert_plan()
        report_crash(self, error)
