"""A reference's control charts and their findings, as a PDF."""

import base64
from datetime import datetime
from pathlib import Path

from oddsift import __version__
from oddsift.progress import Progress
from oddsift.project import write_atomically
from oddsift.routine import findings
from oddsift.routine.charts import ControlCharts
from oddsift_gui.figures.control_chart import build_control_figure
from oddsift_gui.figures.render import render_png
from oddsift_gui.report.pdf import WIDTH, render_pdf
from oddsift_gui.report.writer import create_template_environment, start_headless_qt

CHART_HEIGHT = 250  # three charts fit on a page
MAX_LISTED_FLAGGED = 200


def write_charts(control: ControlCharts, path: Path, progress: Progress, paper: str) -> None:
    """Needs a QApplication, and may run on any thread."""
    templates, title = create_template_environment(), f"Control charts: {control.reference.name}"
    charts, encoded_images = [chart for chart in control.charts if len(chart.values)], []
    with write_atomically(path) as temporary_path:
        for chart_index, chart in enumerate(charts):
            progress("Drawing the charts", chart_index / len(charts))
            png_bytes = render_png(build_control_figure(chart), WIDTH, CHART_HEIGHT, progress=progress)
            encoded_images.append(base64.b64encode(png_bytes).decode())
        flagged = control.results.about[control.results.about["flagged"]]
        page = templates.get_template("control_charts.html").render(
            title=title,
            control=control,
            words=findings,
            findings=findings.collect_rule_findings(control),
            charts=zip(charts, encoded_images, strict=True),
            size=(WIDTH, CHART_HEIGHT),
            flagged=flagged[::-1].head(MAX_LISTED_FLAGGED).to_dict("records"),
            flagged_count=len(flagged),
            written=f"Written on {findings.format_day(datetime.now())} by Oddsift {__version__}",
        )
        temporary_path.write_bytes(
            render_pdf(page, templates.get_template("style.css").render(), title, paper, progress)
        )


def write_charts_without_window(control: ControlCharts, path: Path, progress: Progress, paper: str) -> None:
    start_headless_qt()
    write_charts(control, path, progress, paper)
