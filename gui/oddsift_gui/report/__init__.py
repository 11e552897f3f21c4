"""Reports as one HTML file or a PDF, both from one template."""

from oddsift_gui.report.writer import REPORT_SUFFIXES, write_report, write_report_headless

__all__ = ["REPORT_SUFFIXES", "write_report", "write_report_headless"]
