"""Keep, exclude or unsure, a cause and a note, for the selection."""

from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from oddsift.project import VERDICTS, Verdict
from oddsift_gui.state.session import Session
from oddsift_gui.state.verdicts import VERDICT_LABELS
from oddsift_gui.widgets.basic import Choice, create_button, create_column, create_label, create_row
from oddsift_gui.widgets.name_label import NameLabel
from oddsift_gui.widgets.record_forms import CausesForm, load_causes

VERDICT_SHORTCUTS: dict[Verdict, str] = {"keep": "K", "exclude": "X", "unsure": "U"}
EDIT_CAUSES_OPTION = None  # in place of a cause


class VerdictBar(QWidget):
    """A verdict advances to the next item, but a note started directly afterwards applies to the item just reviewed."""

    note_written = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._items = session, session.selection.items
        self._last_reviewed_item: int | None = None  # set only while that item has no note
        self._is_advancing = False
        self._resume_item: int | None = None  # selected again once the last reviewed item has its note
        self.scope = create_label(role="alert")
        self.buttons = {
            verdict: create_button(
                f"{word}  ({VERDICT_SHORTCUTS[verdict]})",
                partial(self._handle_button_click, verdict),
                tip="Press again to clear.",
            )
            for verdict, word in VERDICT_LABELS.items()
        }
        for verdict, verdict_button in self.buttons.items():
            verdict_button.setCheckable(True)
            verdict_button.setAccessibleName(VERDICT_LABELS[verdict])
        self.last, self.back = NameLabel(session.dataset.ids, "muted"), create_button("", self.write_note, "link")
        self.cause = Choice("Cause of the exclusion")
        self.note = QLineEdit()
        self.note.setAccessibleName("Note")
        last = create_row(self.last, self.back, spacing=2)
        last.setStretch(0, 1)
        verdicts = create_row(*self.buttons.values(), spacing=6)
        self.setLayout(create_column(last, self.scope, verdicts, self.cause, self.note, spacing=6))
        self.note.editingFinished.connect(self._commit_note)
        self.note.returnPressed.connect(self._finish_note)
        self.cause.activated.connect(self._apply_cause)
        session.selection.changed.connect(self._handle_selection_change)
        session.verdicts.changed.connect(self._update)
        session.note_commit_requested.connect(self._commit_note)
        self.note.textEdited.connect(session.selection.pin)
        self._update()

    def apply_verdict(self, verdict: Verdict) -> None:
        """Record `verdict` for the selection, and advance to the next item."""
        self._commit_note()
        self._session.selection.pin()
        self._session.verdicts.mark(self._items, verdict)
        if verdict and len(self._items) == 1:
            item = int(self._items[0])
            self._last_reviewed_item, self._is_advancing = (
                None if self._session.verdicts.review.note(item) else item,
                True,
            )
            self._session.listing.advance()

    def write_note(self) -> None:
        selection, next_item = self._session.selection, self._session.selection.current
        selection.pin()
        if (reviewed_item := self._last_reviewed_item) is not None:
            selection.select([reviewed_item])
            self._resume_item = None if next_item == reviewed_item else next_item
        self.note.setFocus()

    def _commit_note(self) -> None:
        if self.note.isModified():
            self.note.setModified(False)
            self._session.verdicts.mark(self._items, note=self.note.text().strip())

    def _finish_note(self) -> None:
        if self._resume_item is not None:
            self._session.selection.select([self._resume_item])
        self.note_written.emit()

    def _handle_button_click(self, verdict: Verdict) -> None:
        self.apply_verdict(verdict if self.buttons[verdict].isChecked() else "")

    def _apply_cause(self) -> None:
        if (cause := self.cause.value) is EDIT_CAUSES_OPTION:
            self._update()
            CausesForm(self, self._update).open()
        else:
            self._session.verdicts.mark(self._items, cause=cause)

    def _handle_selection_change(self) -> None:
        self._commit_note()  # a half-typed note belongs to the items for which it was begun
        self._items = self._session.selection.items
        if not self._is_advancing or self._last_reviewed_item == self._session.selection.current:
            self._last_reviewed_item = None
        self._is_advancing, self._resume_item = False, None
        self._update()

    def _update(self) -> None:
        review, items = self._session.verdicts.review, self._items
        codes = review.codes[items]
        for verdict, verdict_button in self.buttons.items():
            verdict_button.setChecked(bool((codes == VERDICTS.index(verdict)).all()))
        self.scope.setText(f"For all {len(items):,} selected items")
        self.scope.setVisible(len(items) > 1)
        self._show_cause(_get_common_text(review.causes, items))
        self._show_last_reviewed()
        note = _get_common_text(review.notes, items)
        if not self.note.isModified() and note != self.note.text().strip():
            self.note.setText(note)
            self.note.setCursorPosition(0)

    def _show_cause(self, cause: str) -> None:
        self.cause.setVisible(self.buttons["exclude"].isChecked())
        if not self.cause.isHidden():
            options = [(name, name) for name in dict.fromkeys([*load_causes(), cause]) if name]
            self.cause.offer([("", "No cause given"), *options, (EDIT_CAUSES_OPTION, "Edit this list…")])
            self.cause.show_value(cause)

    def _show_last_reviewed(self) -> None:
        verdict = (
            "" if self._last_reviewed_item is None else self._session.verdicts.review.verdict(self._last_reviewed_item)
        )
        if self._last_reviewed_item is not None and verdict:
            self.last.setText(f"{VERDICT_LABELS[verdict]}: {self._session.dataset.ids[self._last_reviewed_item]}")
            self.back.setText("Give a cause or note  (N)" if verdict == "exclude" else "Give it a note  (N)")
        for part in (self.last, self.back):
            part.setVisible(bool(verdict))
        self.note.setPlaceholderText("Add a note on this item" if verdict else "Add a note  (N)")


def _get_common_text(texts: dict[int, str], items: np.ndarray) -> str:
    """Return the entry of `texts` that all `items` have in common, or an empty string."""
    text = texts.get(int(items[0]), "")
    return text if text and all(texts.get(item) == text for item in items.tolist()) else ""
