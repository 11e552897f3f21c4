"""The import log: everything that was inferred, skipped or imputed, and the methods that ran."""

import html
from collections.abc import Iterable, Sequence

from PySide6.QtWidgets import QTextBrowser

from oddsift.project.record_texts import format_remarks
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import View
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_row

MAX_SKIPPED_COUNT = 300


class ImportLogView(View):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.text = QTextBrowser(openLinks=False)
        self.text.setAccessibleName(title)
        self.caption.setText("If a guess is wrong, change the import options. Every report repeats this receipt.")
        options = create_button("Import options…", self.import_requested.emit, "link")
        options.setEnabled(session.has_source)
        session.verdicts.changed.connect(self.invalidate)
        self.setLayout(create_column(create_row(STRETCH, options), self.text, self.caption, spacing=4))

    def refresh(self) -> None:
        result = self.session.result
        skipped = result.dataset.receipt.skipped
        lines = [f"{entry.name}: {entry.why}" for entry in skipped[:MAX_SKIPPED_COUNT]]
        if len(skipped) > MAX_SKIPPED_COUNT:
            lines.append(f"…and {len(skipped) - MAX_SKIPPED_COUNT:,} more.")
        absent = self.session.verdicts.review.absent
        import_notes = [note.text for note in result.dataset.receipt.notes if not note.warning]
        sections: dict[str, Sequence[str]] = {
            f"Reviewed, but not in this data ({len(absent):,})": [
                f"{mark.name}: {'; '.join(filter(None, (mark.verdict, format_remarks(mark.remarks))))}"
                for mark in absent[:MAX_SKIPPED_COUNT]
            ],
            "Worth checking": [note.text for note in result.all_notes if note.warning],
            "How the data was read": import_notes,
            f"Skipped ({len(skipped):,})": lines,
            "What the analysis assumed or filled in": [note.text for note in result.notes if not note.warning],
            "The method in detail, for a statistician": result.steps,
        }
        self.text.setHtml("".join(_format_section(title, entries) for title, entries in sections.items() if entries))


def _format_section(title: str, entries: Iterable[str]) -> str:
    list_items = "".join(f"<li style='margin-bottom:4px'>{html.escape(entry)}</li>" for entry in entries)
    return f"<h4>{title}</h4><ul style='-qt-list-indent:0; margin-left:16px'>{list_items}</ul>"
