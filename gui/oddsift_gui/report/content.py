"""Builds the template variables of a report."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from oddsift.analysis import explain
from oddsift.analysis.model_summary import describe_model
from oddsift.data.dates import find_date_column
from oddsift.progress import Progress
from oddsift.project import Project
from oddsift.project.corrections import get_cell_texts
from oddsift.project.provenance import (
    STALE_RANKING_WARNING,
    build_provenance_rows,
    collect_import_notes,
    format_methods_paragraph,
)
from oddsift.project.record_tables import get_item_group_names
from oddsift.project.record_texts import format_remarks
from oddsift.project.with_and_without import compared_by
from oddsift.results.narrative import format_error_rate
from oddsift.results.result import TYPE_HELP, TYPE_LABELS
from oddsift.wording import format_probability
from oddsift_gui import figures
from oddsift_gui.report.findings import build_findings_content
from oddsift_gui.report.overview import build_overview_content
from oddsift_gui.report.pictures import Picture, render_picture
from oddsift_gui.report.record import build_record_content

# Longer lists are truncated, with a notice; the spreadsheet always has every item.
MAX_HTML_ROW_COUNT = 10_000
MAX_PDF_ROW_COUNT = 1_000
MIN_ROW_COUNT = 20
MAX_CARD_COUNT = 500
MAX_PICTURED_CARD_COUNT = 100
MIN_FIRST_PAGE_ROW_COUNT = 3  # findings replace the other rows, so that the figure still fits
FIRST_PAGE_ROW_COUNT = 7
FIRST_PAGE_WARNING_COUNT = 3
MAX_IMPORT_LOG_LINE_COUNT = 1_000


@dataclass(frozen=True)
class Row:
    rank: int
    id: str
    position: int
    evidence: str  # its q, or under a rule without an error rate its score
    flagged: bool
    worth_a_look: bool
    type: str
    reason: str
    verdict: str
    note: str
    cause: str
    set_aside: bool
    has_card: bool


@dataclass(frozen=True)
class Card:
    row: Row
    about: tuple[tuple[str, str], ...]  # its group and its date, by name
    agreeing: tuple[str, ...] | None = None  # None on a card without pictures
    neighbours: tuple[str, ...] = ()
    picture: Picture | None = None
    beside_neighbours: Picture | None = None


def build_report_content(project: Project, is_pdf: bool, full_paths: bool, progress: Progress) -> dict[str, Any]:
    result, review = project.result, project.review
    reviewed = review.reviewed | result.excluded
    outlier_mask = result.flagged | result.worth_a_look
    notable_mask = outlier_mask | reviewed
    # When a list is truncated, reviewed items take priority.
    priority_order = result.order[np.argsort(~reviewed[result.order], kind="stable")]
    card_items = priority_order[notable_mask[priority_order]][:MAX_CARD_COUNT]
    low_rank_mask = result.ranks > MIN_ROW_COUNT
    listed_items = (
        priority_order[(notable_mask | ~low_rank_mask)[priority_order]][:MAX_PDF_ROW_COUNT]
        if is_pdf
        else priority_order[:MAX_HTML_ROW_COUNT]
    )
    row_count = max(FIRST_PAGE_ROW_COUNT - len(result.findings), MIN_FIRST_PAGE_ROW_COUNT)
    first_page_items = (
        result.order[outlier_mask[result.order]][:row_count]
        if outlier_mask.any()
        else result.order[:MIN_FIRST_PAGE_ROW_COUNT]
    )
    rows = _build_rows(project, np.union1d(listed_items, first_page_items), set(card_items.tolist()))
    receipt = collect_import_notes(result)
    warnings = [note.text for note in receipt if note.warning]
    if project.lacks_corrections:
        warnings.insert(0, STALE_RANKING_WARNING)
    return {
        "title": f"Outlier report: {review.study.title or result.dataset.source.name}",
        "byline": _format_byline(project),
        "result": result,
        "headline": project.headline,
        "model_line": describe_model(result),
        "rate": format_error_rate(result),
        "remarkable": int(outlier_mask.sum()),
        "tests": sum(bool(len(member.q)) for member in result.members),
        "absent": [(mark, format_remarks(mark.remarks)) for mark in review.absent],
        "flagged": int(result.flagged.sum()),
        "types": {key: TYPE_LABELS[key] for key in TYPE_HELP if (result.flagged & (result.types == key)).any()},
        "type_help": TYPE_HELP,
        "verdicts": {
            verdict: len(review.find_items_with_verdict(verdict)) for verdict in ("exclude", "keep", "unsure")
        },
        "undecided": int((result.flagged & (review.codes == 0)).sum()),
        "first_rows": [rows[item] for item in first_page_items],
        "warnings": warnings[:FIRST_PAGE_WARNING_COUNT],
        "more_warnings": max(0, len(warnings) - FIRST_PAGE_WARNING_COUNT),
        **build_overview_content(project, progress),
        **build_findings_content(result, progress),
        **build_record_content(project),
        "rows": list(rows.values()),
        "open_rows": max(MIN_ROW_COUNT, min(int(result.flagged.sum()), MAX_CARD_COUNT)),
        "notable": int(notable_mask.sum()),
        "cards": sorted(_build_cards(project, card_items, rows, progress), key=lambda card: card.row.rank),
        "pictured": min(len(card_items), MAX_PICTURED_CARD_COUNT),
        "methods": format_methods_paragraph(project),
        "receipt": receipt[:MAX_IMPORT_LOG_LINE_COUNT],
        "more_receipt": max(0, len(receipt) - MAX_IMPORT_LOG_LINE_COUNT),
        "provenance": build_provenance_rows(project, full_paths),
    }


def _build_rows(project: Project, items: np.ndarray, card_items: set[int]) -> dict[int, Row]:
    """Return the rows by item index, in rank order."""
    result, review = project.result, project.review
    items = items[np.argsort(result.ranks[items])]
    texts = zip(result.dataset.ids[items], result.reasons[items], strict=True)
    return {
        item: Row(
            rank=int(result.ranks[item]),
            id=name,
            position=item + 1,
            evidence=format_probability("", result.q[item]).strip(" =").replace(" ", "\N{NO-BREAK SPACE}")
            if result.has_error_rate
            else f"{result.scores[item]:#.3g}".rstrip("."),
            flagged=bool(result.flagged[item]),
            worth_a_look=bool(result.worth_a_look[item]),
            type=result.standing(item),
            reason=reason,
            verdict=review.verdict(item),
            note=review.note(item),
            cause=review.cause(item),
            set_aside=bool(result.excluded[item]),
            has_card=item in card_items,
        )
        for item, (name, reason) in zip(items.tolist(), texts, strict=True)
    }


def _format_byline(project: Project) -> str:
    study, name = project.review.study, project.result.dataset.source.name
    parts = name if study.title else "", study.analyst and f"Analyst: {study.analyst}", date.today().isoformat()
    return " · ".join(filter(None, parts))


def _collect_item_metadata(project: Project, items: np.ndarray) -> dict[int, tuple[tuple[str, str], ...]]:
    dataset = project.result.dataset
    groups = project.result.additive_factors or compared_by(project)
    facts = {"Group": get_item_group_names(dataset, groups, items).tolist()} if groups and len(items) else {}
    if (dates := find_date_column(dataset)) and dates.name in dataset.columns:
        facts[dates.name] = get_cell_texts(dataset, dates.name, items)
    return {
        item: tuple((name, texts[index]) for name, texts in facts.items() if texts[index])
        for index, item in enumerate(items.tolist())
    }


def _build_cards(project: Project, items: np.ndarray, rows: dict[int, Row], progress: Progress) -> Iterator[Card]:
    result, metadata = project.result, _collect_item_metadata(project, items)
    pictured = items[:MAX_PICTURED_CARD_COUNT].tolist()
    for index, item in enumerate(pictured):
        progress("Drawing figures", index / len(pictured))
        explanation = explain(result, item)
        neighbour_figure = figures.build_neighbours_figure(result, explanation)
        yield Card(
            rows[item],
            metadata[item],
            explanation.agreeing,
            figures.format_neighbour_names(result, explanation),
            render_picture(figures.build_item_figure(result, explanation), 440, 230, progress, display_scale=0.85),
            render_picture(neighbour_figure, 380, 115, progress, display_scale=0.68) if neighbour_figure else None,
        )
    yield from (Card(rows[item], metadata[item]) for item in items[MAX_PICTURED_CARD_COUNT:].tolist())
