"""The sentences of the methods paragraph that state what was flagged, decided and corrected."""

from collections import Counter

import numpy as np

from oddsift.data.correction import iter_corrections
from oddsift.project.project import Project
from oddsift.project.review import Review, Verdict
from oddsift.results.result import Result
from oddsift.wording import format_count, format_list


def describe_outcome(project: Project) -> str:
    """Return whole sentences. Verdicts on flagged items are counted apart from verdicts on other items."""
    result, review = project.result, project.review
    changes, flagged_count = _describe_changes(result), int(result.flagged.sum())
    sentences = [f"After a first screening we {format_list(changes)}, and screened the data again"] if changes else []
    subject = "The last screening" if changes else "This"
    sentences.append(f"{subject} flagged {format_count(flagged_count, 'item') if flagged_count else 'no item'}")
    if decisions := _describe_verdicts(review, result.flagged):
        if undecided_count := int(np.count_nonzero(result.flagged & (review.codes == 0))):
            decisions.append(f"gave no verdict on {undecided_count:,}")
        sentences[-1] += f", of which we {format_list(decisions)}"
    if decisions := _describe_verdicts(review, ~result.flagged):
        sentences.append(f"Of the items that it did not flag, we {format_list(decisions)}")
    if omitted_count := int(result.excluded.sum()):
        sentences.append(
            f"The screening was fitted without {format_count(omitted_count, 'item')} that we had set aside"
        )
    if causes := Counter(review.causes.values()):
        cause_texts = [f"{cause} ({count:,})" for cause, count in causes.most_common()]
        sentences.append(f"The causes given for exclusion were: {'; '.join(cause_texts)}")
    return " ".join(f"{sentence}." for sentence in sentences)


def _describe_verdicts(review: Review, item_mask: np.ndarray) -> list[str]:
    templates: dict[Verdict, str] = {"exclude": "excluded {:,}", "keep": "kept {:,}", "unsure": "left {:,} undecided"}
    counts = Counter(map(review.verdict, np.flatnonzero(item_mask & (review.codes != 0)).tolist()))
    return [template.format(counts[verdict]) for verdict, template in templates.items() if counts[verdict]]


def _describe_changes(result: Result) -> list[str]:
    """Return a phrase for the corrected and for the emptied cells. A correction is always made on a ranking."""
    corrections = [correction for _, correction in iter_corrections(result.dataset.applied)]
    changes = []
    for excludes, verb, nouns in ((False, "corrected", ("entry", "entries")), (True, "excluded", ("single value",))):
        if selected := [correction for correction in corrections if correction.excludes == excludes]:
            changes.append(f"{verb} {format_count(len(selected), *nouns)}")
            if proposed_count := sum(correction.is_proposed for correction in selected):
                count_text = "" if proposed_count == len(selected) else f"{proposed_count:,} "
                changes[-1] += f" ({count_text}as Oddsift proposed)"
    return changes
