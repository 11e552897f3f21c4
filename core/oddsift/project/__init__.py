"""Verdicts, saved projects and exports."""

from oddsift.project.autosave import Autosave, Recovery, list_pending_recoveries
from oddsift.project.exports import export_cleaned, export_coordinates, export_findings, export_ranking
from oddsift.project.project import SUFFIX, Project, Reference, SavedFile, is_project
from oddsift.project.review import VERDICTS, Review, Verdict
from oddsift.project.storage import load_project, load_review, save_project
from oddsift.project.targets import check_target, write_atomically

__all__ = [
    "SUFFIX",
    "VERDICTS",
    "Autosave",
    "Project",
    "Recovery",
    "Reference",
    "Review",
    "SavedFile",
    "Verdict",
    "check_target",
    "export_cleaned",
    "export_coordinates",
    "export_findings",
    "export_ranking",
    "is_project",
    "load_project",
    "load_review",
    "list_pending_recoveries",
    "save_project",
    "write_atomically",
]
