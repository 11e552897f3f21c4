"""Imports decisions from another file: a project, or a table with the columns `id` and `verdict`."""

from pathlib import Path

from oddsift.data import Dataset
from oddsift.data.following import match_datasets
from oddsift.progress import Progress
from oddsift.project.logbook import log_changes, log_source
from oddsift.project.marks import merge_metadata, merge_reviews, transfer_review
from oddsift.project.project import is_project
from oddsift.project.record import ReviewMetadata
from oddsift.project.review import Review
from oddsift.project.storage import load_project
from oddsift.project.verdict_tables import read_verdict_table
from oddsift.readers.context import prefix_errors
from oddsift.results.change_texts import OTHER_TABLE_TEXT, absent_text, changes_text
from oddsift.wording import format_count


def import_verdicts(path: Path, dataset: Dataset, review: Review, progress: Progress) -> tuple[Review, str]:
    """Return `review` merged with the verdicts, notes and corrections in `path`, and a summary of how they matched."""
    changes_summary = ""
    if is_project(path):
        project = load_project(path, progress)
        item_changes = match_datasets(project.result.dataset, dataset)
        imported, is_same_table = (
            transfer_review(project.review, project.result.dataset, dataset, item_changes),
            item_changes.is_same_table,
        )
        if is_same_table:
            changes_summary = changes_text(item_changes)
        else:  # its log and title describe other items
            imported.log, imported.study = (), ReviewMetadata()
    else:
        with prefix_errors(path.name):
            imported, is_same_table = read_verdict_table(path, dataset, progress)
    sentences = [
        f"Took what “{path.name}” says of {format_count(len(imported.marked), 'item')}.",
        changes_summary if is_same_table else OTHER_TABLE_TEXT,
        absent_text([mark.name for mark in imported.absent]),
    ]
    result = merge_reviews(Review(len(review)), imported, review)
    result.study = merge_metadata(ReviewMetadata(), review.study, imported.study)
    if is_project(path):  # its own log has the steps
        log_source(result, "", path.name, "Decisions taken from this project")
    else:
        log_changes(review, result, dataset.ids, f"Taken from {path.name}")
    return result, " ".join(filter(None, sentences))
