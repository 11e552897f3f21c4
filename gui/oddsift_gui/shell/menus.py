"""The menu bar and its shortcuts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from oddsift.examples import EXAMPLES
from oddsift_gui import preferences, style
from oddsift_gui.shell.help import About, Manual
from oddsift_gui.shell.opener import Opener
from oddsift_gui.shell.routine import Routine
from oddsift_gui.widgets.basic import escape_mnemonics

if TYPE_CHECKING:
    from oddsift_gui.shell.document import Document

Key = QKeySequence.StandardKey
Shortcut = str | Key


class Menus:
    """Commands on the open data are functions of the document, and are disabled while there is none."""

    def __init__(
        self,
        window: QMainWindow,
        opener: Opener,
        routine: Routine,
        close_document: Callable[[], object],
        cancel: Callable[[], object],
    ) -> None:
        self._window, self._opener, self._close_document, self._cancel = window, opener, close_document, cancel
        self.document: Document | None = None
        self._conditions: dict[QAction, Callable[[Document], object]] = {}
        menu_bar = window.menuBar()
        self.export = self._build_export_menu()
        self._fill_file(menu_bar.addMenu("&File"))
        self._fill_edit(menu_bar.addMenu("&Edit"))
        self._fill_review(menu_bar.addMenu("&Review"))
        self._fill_routine(menu_bar.addMenu("R&outine"), routine)
        self._fill_view(menu_bar.addMenu("&View"))
        self._fill_help(menu_bar.addMenu("&Help"))
        self.update()

    def update(self) -> None:
        document = self.document
        for action, condition in self._conditions.items():
            action.setEnabled(document is not None and bool(condition(document)))

    def _fill_file(self, menu: QMenu) -> None:
        window = self._window
        _add_action(menu, "&Open…", self._opener.choose_files, Key.Open)
        _add_action(menu, "Open a &folder…", self._opener.choose_directory, "Ctrl+Shift+O")
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(partial(self._fill_recent, recent))
        examples = menu.addMenu("Open an e&xample")
        for name, example in EXAMPLES.items():
            _add_action(examples, escape_mnemonics(example.title), partial(self._opener.open_example, name))
        self._add_document_action(
            menu, "&Import options…", lambda d: d.adjust_import(), "Ctrl+I", lambda d: d.session.has_source
        )
        self._add_document_action(menu, "Re&load", lambda d: d.reload(), "F5", lambda d: d.session.dataset.source.paths)
        self._add_document_action(menu, "&Take verdicts from…", lambda d: d.take_verdicts())
        menu.addSeparator()
        self._add_document_action(menu, "&Save project", lambda d: d.exports.save(), Key.Save)
        self._add_document_action(menu, "Save project &as…", lambda d: d.exports.save_as(), "Ctrl+Shift+S")
        menu.addMenu(self.export)
        menu.addSeparator()
        self._add_document_action(menu, "&Close", lambda _: self._close_document(), "Ctrl+W")
        _add_action(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _build_export_menu(self) -> QMenu:
        menu = QMenu("&Export", self._window)
        for text, name, shortcut in (
            ("Report as &PDF…", "pdf", "Ctrl+P"),
            ("Report as a &web page…", "html", ""),
            ("&Ranking (CSV or Excel)…", "ranking", "Ctrl+E"),
            ("&Data without the excluded items…", "cleaned", ""),
            ("F&indings…", "findings", ""),
            ("Map &coordinates…", "coordinates", ""),
        ):
            self._add_document_action(menu, text, partial(_export, name), shortcut, _is_final)
        self._add_document_action(menu, "This pl&ot (PNG or SVG)…", lambda d: d.plot.save(), "", lambda d: d.has_plot)
        menu.addSeparator()
        self._add_document_action(
            menu, "Copy the &methods paragraph", lambda d: d.exports.copy_methods(), "", _is_final
        )
        self._add_document_action(menu, "&Title and analyst for reports…", lambda d: d.workspace.describe_study())
        self.full_paths = menu.addAction("Show &full paths in reports")
        self.full_paths.setCheckable(True)
        return menu

    def _fill_edit(self, menu: QMenu) -> None:
        self._add_document_action(
            menu, "&Undo", lambda d: d.undo(), Key.Undo, lambda d: d.session.verdicts.review.can_undo
        )
        self._add_document_action(
            menu, "&Redo", lambda d: d.redo(), Key.Redo, lambda d: d.session.verdicts.review.can_redo
        )
        menu.addSeparator()
        self._add_document_action(menu, "&Copy the selected items", lambda d: d.exports.copy_selection(), Key.Copy)
        self._add_document_action(
            menu, "Copy this p&lot", lambda d: d.plot.copy(), "Ctrl+Shift+C", lambda d: d.has_plot
        )
        _add_action(menu, "&Paste a table", self._opener.paste, Key.Paste)
        menu.addSeparator()
        self._add_document_action(menu, "&Find", lambda d: d.workspace.ranking.search.setFocus(), Key.Find)
        self._add_document_action(menu, "Select &all listed items", lambda d: d.select_listed(), Key.SelectAll)
        self._add_document_action(menu, "Select those that stand &out", lambda d: d.select_flagged(), "Ctrl+Shift+A")
        menu.addSeparator()
        self._add_document_action(menu, "&Settings", lambda d: d.workspace.header.settings.toggle(), "Ctrl+,")
        _add_action(menu, "Cancel the running &work", self._cancel, "Esc")

    def _fill_review(self, menu: QMenu) -> None:
        self._add_document_action(menu, "&Keep", lambda d: d.workspace.item.verdict.apply_verdict("keep"), "K")
        self._add_document_action(menu, "E&xclude", lambda d: d.workspace.item.verdict.apply_verdict("exclude"), "X")
        self._add_document_action(menu, "&Unsure", lambda d: d.workspace.item.verdict.apply_verdict("unsure"), "U")
        self._add_document_action(
            menu, "&Clear the verdict", lambda d: d.workspace.item.verdict.apply_verdict(""), "Backspace"
        )
        for action in menu.actions():
            action.setAutoRepeat(False)  # a key held down must not give verdicts to items that were not displayed
        self._add_document_action(menu, "Write a &note", lambda d: d.workspace.write_note(), "N")
        menu.addSeparator()
        self._add_document_action(
            menu, "C&orrect a cell…", lambda d: d.workspace.correct_cell(), "F2", lambda d: d.has_cells
        )
        self._add_document_action(menu, "&With and without the excluded", lambda d: d.workspace.show_effects())
        self._add_document_action(menu, "Lo&g, exclusions and corrections", lambda d: d.workspace.show_record())
        self._add_document_action(menu, "&Study and analyst…", lambda d: d.workspace.describe_study())
        menu.addSeparator()
        self._add_document_action(menu, "N&ext item", lambda d: d.session.listing.step(1), "Ctrl+Down")
        self._add_document_action(menu, "&Previous item", lambda d: d.session.listing.step(-1), "Ctrl+Up")
        self._add_document_action(menu, "Look c&loser", lambda d: d.workspace.show_detail_dialog(), "Ctrl+D")
        menu.addSeparator()
        rerun_text, find_more_text = "&Run again without the excluded items", "Find &more like these"
        self._add_document_action(
            menu, rerun_text, lambda d: d.session.run_without_excluded(), "Ctrl+R", lambda d: d.session.is_outdated
        )
        self._add_document_action(
            menu, find_more_text, lambda d: d.session.listing.find_more(), "Ctrl+L", lambda d: d.has_verdicts
        )

    def _fill_routine(self, menu: QMenu, routine: Routine) -> None:
        self._add_document_action(
            menu, "&Save as a reference…", lambda d: routine.save_reference(d.session), "", _is_final
        )
        self._add_document_action(
            menu, "Compare with a saved &reference…", lambda d: routine.choose_reference(d.session)
        )
        menu.addSeparator()
        _add_action(menu, "References and &control charts", routine.show_charts, "Ctrl+J")
        _add_action(menu, "&Watch a folder…", routine.watch_directory)

    def _fill_view(self, menu: QMenu) -> None:
        self._add_document_action(menu, "&Next view", lambda d: d.workspace.views.cycle_view(1), "Ctrl+PgDown")
        self._add_document_action(menu, "&Previous view", lambda d: d.workspace.views.cycle_view(-1), "Ctrl+PgUp")
        self._add_document_action(menu, "How the data was &read", lambda d: d.workspace.show_import_log())
        menu.addSeparator()
        self._add_document_action(menu, "Zoom &in", lambda d: d.plot.zoom(1), Key.ZoomIn, lambda d: d.has_plot)
        self._add_document_action(menu, "Zoom &out", lambda d: d.plot.zoom(-1), Key.ZoomOut, lambda d: d.has_plot)
        self._add_document_action(
            menu, "Show the &whole plot", lambda d: d.plot.show_all(), "Ctrl+0", lambda d: d.has_plot
        )
        menu.addSeparator()
        appearances = menu.addMenu("&Appearance")
        group = QActionGroup(appearances)
        for name, text in style.APPEARANCES.items():
            action = group.addAction(_add_action(appearances, text, partial(_set_appearance, name)))
            action.setCheckable(True)
            action.setChecked(name == preferences.get_appearance())

    def _fill_help(self, menu: QMenu) -> None:
        _add_action(menu, "&Manual", lambda: Manual(self._window).show(), "F1")
        _add_action(menu, "&About Oddsift", lambda: About(self._window).open()).setMenuRole(QAction.MenuRole.AboutRole)

    def _add_document_action(
        self,
        menu: QMenu,
        text: str,
        callback: Callable[[Document], object],
        shortcut: Shortcut = "",
        is_enabled: Callable[[Document], object] = bool,
    ) -> None:
        action = _add_action(menu, text, lambda: self.document and callback(self.document), shortcut)
        self._conditions[action] = is_enabled

    def _fill_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in preferences.get_recent_paths():
            _add_action(menu, escape_mnemonics(Path(path).name), partial(self._opener.open_paths, [path])).setStatusTip(
                path
            )
        if menu.isEmpty():
            menu.addAction("Nothing yet").setEnabled(False)


def _add_action(menu: QMenu, text: str, callback: Callable[[], object], shortcut: Shortcut = "") -> QAction:
    action = menu.addAction(text)
    action.setMenuRole(QAction.MenuRole.NoRole)
    action.setShortcuts(QKeySequence.keyBindings(shortcut) if isinstance(shortcut, Key) else [QKeySequence(shortcut)])
    action.triggered.connect(lambda: callback())
    return action


def _export(name: str, document: Document) -> None:
    document.exports.export(name)


def _is_final(document: Document) -> bool:
    return not document.session.result.preliminary


def _set_appearance(name: str) -> None:
    preferences.open_settings().setValue("appearance", name)
    style.apply_appearance(name)
