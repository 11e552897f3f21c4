"""Writes a reference with a history, in the present format, for the tests of later releases. Run it once a version."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parents[3] / directory) for directory in ("core", "tests")]

if __name__ == "__main__":
    from oddsift.progress import ignore_progress
    from oddsift.routine.history import VERSION
    from routine_samples import create_control_runs, create_runs_with_areas, create_saved_reference, write_table

    with tempfile.TemporaryDirectory() as temp_directory:
        os.environ["ODDSIFT_HOME"] = temp_directory
        reference = create_saved_reference(create_control_runs(30))
        new = write_table(create_runs_with_areas([0, 9, -0.5]), Path(temp_directory, "new.csv"))
        reference.record(reference.open().fit(ignore_progress)(new, ignore_progress))
        shutil.copytree(reference.folder, HERE / str(VERSION))
