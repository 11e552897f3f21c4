"""Descriptions and citations of the methods that ran, for a report's appendix."""

from oddsift.model import named_tests
from oddsift.model.group_model import GroupTests
from oddsift.wording import format_list, format_percent

BENJAMINI_HOCHBERG = "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate. J R Stat Soc B 57, 289–300."
NULL_DESCRIPTION = (
    "Each null distribution was fitted to the data with suspects censored, as an average over Box-Cox scales and "
    "normal or Student tails, weighted by their likelihood."
)


def describe_methods(group: GroupTests, one_of_several: bool) -> list[str]:
    members = [fitted.member for fitted in group.members]
    if len(members) == 1:
        descriptions = [f"Items were scored by {group.members[0].describe()}."]
    else:
        numbered = (f"({number}) {fitted.describe()}" for number, fitted in enumerate(group.members, 1))
        weights, alpha_weights = ([getattr(member, field) for member in members] for field in ("weight", "share"))
        descriptions = [
            f"The members were: {'; '.join(numbered)}.",
            f"The error rate was shared out by weighted Bonferroni among {_format_fractions(alpha_weights)}.",
            "Flagged items were ranked first, and the rest by the standardised scores of "
            f"{_format_fractions(weights)}.",
        ]
    if group.features.settings["method"] not in named_tests.LABELS:
        descriptions.append(NULL_DESCRIPTION)
    if one_of_several:
        descriptions.append("All this was done within each group; the sizes above are those of the last.")
    return descriptions


def collect_citations(group: GroupTests, against_reference: bool) -> tuple[str, ...]:
    cited = [citation for fitted in group.members for citation in fitted.citations]
    if not against_reference and group.features.settings["method"] not in named_tests.LABELS:
        cited.insert(0, BENJAMINI_HOCHBERG)
    return tuple(dict.fromkeys(cited))


def _format_fractions(weights: list[float]) -> str:
    return format_list(
        [
            f"({number}) {format_percent(round(weight / sum(weights), 2))}"
            for number, weight in enumerate(weights, 1)
            if weight
        ],
        10,
    )
