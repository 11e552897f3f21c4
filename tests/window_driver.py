"""Drives the real window through user input. Shared by the tests, the benchmark and the manual's screenshots."""

import time

from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit, QPushButton

from oddsift.folders import get_user_directory
from oddsift_gui.app import open_window

LEFT = Qt.MouseButton.LeftButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier


def wait_until(condition, timeout=120):
    """Runs a real event loop, which lets the workers run as they do in the product."""
    loop, timer, deadline = QEventLoop(), QTimer(interval=2), time.monotonic() + timeout
    timer.timeout.connect(loop.quit)
    timer.start()
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        loop.exec()
    timer.stop()


def list_autosaves():
    return list((get_user_directory("data") / "autosave").glob("*.json"))


class Driver:
    def __init__(self, path=None):
        self.window = open_window(path and str(path))
        self.initial_height = self.window.height()
        self.window.resize(1366, 700)
        self.crashes = []
        self.window.jobs.crashed.connect(self.crashes.append)

    @property
    def session(self):
        return self.window.document.session

    @property
    def workspace(self):
        return self.window.document.workspace

    @property
    def messages(self):
        return {name: banner.text for name, banner in self.window.banners.shown.items()}

    def wait_until_idle(self):
        """Wait until all jobs are done and painted; painting can start further jobs."""
        for _ in range(2):
            QApplication.processEvents()
            wait_until(lambda: self.window.jobs.is_idle)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if self.crashes:
            raise self.crashes.pop()

    def drop(self, *paths, wait=True):
        content = QMimeData()
        content.setUrls([QUrl.fromLocalFile(path) for path in paths])
        centre, event_arguments = (
            QPointF(self.window.rect().center()),
            (Qt.DropAction.CopyAction, content, LEFT, NO_MODIFIER),
        )
        QApplication.sendEvent(self.window, QDragEnterEvent(centre, *event_arguments))
        QApplication.sendEvent(self.window, QDropEvent(centre, *event_arguments))
        if wait:
            self.wait_until_idle()

    def action(self, text, parent=None):
        actions = (parent or self.window).findChildren(QAction)
        return next(action for action in actions if action.text().replace("&", "").startswith(text))

    def menu(self, text, parent=None, wait=True):
        action = self.action(text, parent)
        assert action.isEnabled(), f"{text} is off"
        action.trigger()
        if wait:
            self.wait_until_idle()

    def click(self, text, parent=None, wait=True):
        QApplication.processEvents()
        buttons = (parent or self.window).findChildren(QPushButton)
        QTest.mouseClick(
            next(button for button in buttons if button.isVisible() and button.text().startswith(text)), LEFT
        )
        if wait:
            self.wait_until_idle()

    def press(self, *keys):
        """Send keys, such as "X" or "Ctrl+Z", to whatever has the focus."""
        self.window.activateWindow()
        wait_until(self.window.isActiveWindow)
        for key in keys:
            QTest.keySequence(QApplication.focusWidget(), QKeySequence(key))
            self.wait_until_idle()

    def choose(self, choice, value, wait=True):
        choice.choose(value)
        assert choice.value == value
        if wait:
            self.wait_until_idle()

    def setting(self, name):
        self.workspace.header.settings.setChecked(True)
        return self.workspace.settings.form.fields[name]

    def compare(self, text):
        menu = self.workspace.header.compare.menu()
        menu.aboutToShow.emit()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self.menu(text, menu)

    def view(self, title):
        self.workspace.views.show_view(title)
        self.wait_until_idle()
        return self.workspace.views.current

    def dialog(self, kind=QDialog):
        return next((dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()), None)

    def answer(self, text):
        self.click(text, self.dialog())

    def choose_file(self, path, wait=True):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        if wait:
            self.wait_until_idle()

    def export(self, text, path):
        self.menu(text)
        self.choose_file(path)
        assert "problem" not in self.messages, self.messages

    def pixel(self, plot, x, y):
        return plot.view_box.mapViewToScene(QPointF(x, y)).toPoint()

    def drag(self, plot, pixels, modifier=NO_MODIFIER):
        QTest.mousePress(plot.viewport(), LEFT, modifier, pixels[0])
        for pixel in pixels[1:]:
            QTest.mouseMove(plot.viewport(), pixel)
        QTest.mouseRelease(plot.viewport(), LEFT, modifier, pixels[-1])

    def crash(self):
        """Simulate a crash: release the autosave without deleting it."""
        self.session.verdicts.autosave.release()

    def quit(self):
        """Close the window, discarding unsaved changes."""
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()
        if self.window.isVisible() and not self.window.close():
            if self.dialog():
                self.click("Don't save", self.dialog(), wait=False)
            wait_until(lambda: not self.window.isVisible())
        self.window.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
