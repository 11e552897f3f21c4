"""Fills the template and writes it."""

import sys
from importlib import resources
from pathlib import Path

import jinja2
from PySide6.QtWidgets import QApplication

from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.project import Project, write_atomically
from oddsift_gui.report.content import build_report_content
from oddsift_gui.report.pdf import render_pdf

REPORT_SUFFIXES = (".html", ".pdf")


def write_report(
    project: Project,
    path: str | Path,
    progress: Progress = ignore_progress,
    paper: str = "A4",
    full_paths: bool = False,
) -> None:
    """HTML or PDF, by the suffix; `paper` is "A4" or "Letter". Needs a QApplication, and may run on any thread."""
    path = Path(path)
    if path.suffix.lower() not in REPORT_SUFFIXES:
        raise OddsiftError(f"“{path.name}” cannot be written: a report's name ends in {' or '.join(REPORT_SUFFIXES)}.")
    is_pdf = path.suffix.lower() == ".pdf"
    with write_atomically(path, project.inputs) as temporary_path:
        content = build_report_content(project, is_pdf, full_paths, progress)
        templates = create_template_environment()
        page = templates.get_template("report.html").render(content, on_paper=is_pdf)
        if is_pdf:
            style = templates.get_template("style.css").render()
            temporary_path.write_bytes(render_pdf(page, style, content["title"], paper, progress))
        else:
            temporary_path.write_bytes(page.encode("utf-8", errors="replace"))


def write_report_headless(project: Project, path: Path, progress: Progress, paper: str, full_paths: bool) -> None:
    start_headless_qt()
    write_report(project, path, progress, paper, full_paths)


def start_headless_qt() -> None:
    if QApplication.instance() is None:
        # Linux may have no screen; elsewhere the offscreen platform would have no fonts.
        QApplication(["oddsift", "-platform", "offscreen"] if sys.platform == "linux" else ["oddsift"])


def create_template_environment() -> jinja2.Environment:
    directory = resources.files("oddsift_resources") / "report"
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (directory / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
