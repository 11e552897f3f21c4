"""The template variables for a report's findings."""

from typing import Any

from oddsift.progress import Progress
from oddsift.results.finding import Finding
from oddsift.results.result import Result
from oddsift_gui.figures import Figure
from oddsift_gui.figures.finding import FIGURE_BUILDERS
from oddsift_gui.figures.leading import select_primary_finding
from oddsift_gui.report.pictures import DEFAULT_HEIGHT, LARGE_HEIGHT, MEDIUM_HEIGHT, render_wide_picture

FIRST_PAGE_FINDING_COUNT = 4
HEIGHTS = {"plate": LARGE_HEIGHT, "cluster": MEDIUM_HEIGHT}


def build_findings_content(result: Result, progress: Progress) -> dict[str, Any]:
    """The primary finding has no picture here, because its figure is on the first page."""
    primary_finding = select_primary_finding(result)
    pictured = (
        finding for finding in result.findings if finding.check in FIGURE_BUILDERS and finding is not primary_finding
    )
    pictures = {finding: render_wide_picture(*build_finding_figure(result, finding), progress) for finding in pictured}
    return {"findings": result.findings, "first_findings": FIRST_PAGE_FINDING_COUNT, "finding_pictures": pictures}


def build_finding_figure(result: Result, finding: Finding) -> tuple[Figure, int]:
    """Return the figure of `finding` and its height in pixels."""
    return FIGURE_BUILDERS[finding.check](result, finding), HEIGHTS.get(finding.check, DEFAULT_HEIGHT)
