"""A whole history as a spreadsheet."""

from pathlib import Path

import pandas as pd

from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.project import write_atomically
from oddsift.project.spreadsheets import WRITERS, TableExport
from oddsift.routine.references import SavedReference


def export_history(reference: SavedReference, path: Path, progress: Progress = ignore_progress) -> None:
    """Write the history of `reference` as CSV or XLSX, depending on the suffix of `path`."""
    if path.suffix.lower() not in WRITERS:
        raise OddsiftError(f"“{path.name}” cannot be written: a spreadsheet's name ends in {' or '.join(WRITERS)}.")
    results = reference.history.results()
    groups = ["group"] if reference.charting.group_columns else []
    table = results.about[["time", "file", "id", *groups, "score", "flagged"]]
    table = table.assign(time=table["time"].dt.strftime("%Y-%m-%d %H:%M:%S"))
    if reference.charting.measurements:
        values = results.values.rename(columns={name: f"{name} (data)" for name in table})
        table = pd.concat([table, values], axis=1)
    with write_atomically(path, reference.list_input_paths()) as temp_path:
        WRITERS[path.suffix.lower()](TableExport("History", table, key_columns=3), temp_path, progress)
