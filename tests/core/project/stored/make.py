"""Writes a project of each kind in this release's format, with what each must show when opened.

Run it once before a release: `python tests/core/project/stored/make.py`. Never replace a released version's files.
"""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parents[3] / root) for root in ("core", "tests", "packaging")]


def main():
    from oddsift import __version__
    from oddsift.project import save_project
    from sample_files import SAMPLES
    from sample_projects import create_recorded_project, create_sample_project, summarize_visible_state

    release = HERE / __version__
    release.mkdir(exist_ok=True)
    for kind in SAMPLES:
        with tempfile.TemporaryDirectory() as directory:
            os.environ["ODDSIFT_HOME"] = directory
            project = (
                create_recorded_project(Path(directory))
                if kind == "table"
                else create_sample_project(kind, Path(directory))
            )
            project = strip_local_paths(project, directory)
        save_project(project, release / f"{kind}.oddsift")
        (release / f"{kind}.json").write_text(json.dumps(summarize_visible_state(project)) + "\n")


def strip_local_paths(project, directory):
    def relocate_dataset(dataset):
        paths = tuple(path.replace(directory, "/lab") for path in dataset.source.paths)
        dataset = replace(dataset, source=replace(dataset.source, paths=paths))
        if hasattr(dataset.content, "files"):
            files = tuple(replace(file, path=file.path.replace(directory, "/lab")) for file in dataset.content.files)
            dataset = replace(dataset, content=replace(dataset.content, files=files))
        if dataset.amendment:
            dataset = replace(dataset, amendment=replace(dataset.amendment, as_read=relocate_dataset(dataset.as_read)))
        return dataset

    result = project.result
    dataset = relocate_dataset(result.dataset)
    combined_dataset = dataset if result.pool is result.dataset else relocate_dataset(result.pool)
    return replace(project, result=replace(result, dataset=dataset, pool=combined_dataset))


if __name__ == "__main__":
    main()
