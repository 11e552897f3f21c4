"""Stores the reading options that the user chose for a file, for the next time that it is opened."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from oddsift.atomic import replace_atomically
from oddsift.data import Dataset, Source
from oddsift.data.following import has_table
from oddsift.data.snapshot import sample_snapshot
from oddsift.folders import get_user_directory
from oddsift.project.stored_snapshots import load_snapshot, store_snapshot
from oddsift.readers.options import READING_OPTIONS

_VERSION = 1


def load_options(paths: Sequence[str | Path]) -> dict[str, Any]:
    """Return the options stored for `paths`, or {} if there are none or the record cannot be read."""
    try:
        options = dict(json.loads(_get_record_path(paths).read_text("utf-8"))["options"])
    except OSError, ValueError, KeyError, TypeError:
        return {}
    return {setting.name: options[setting.name] for setting in READING_OPTIONS if setting.name in options}


def is_stored_table(paths: Sequence[str | Path], dataset: Dataset) -> bool:
    """Return False if the options remembered for `paths` were chosen for another table or run than `dataset`."""
    try:
        record = json.loads(_get_record_path(paths).read_text("utf-8"))
        sha256, snapshot = record["sha256"], load_snapshot(record["snapshot"])
    except OSError, ValueError, KeyError, TypeError:
        return True
    return sha256 == dataset.source.sha256 or has_table(dataset, snapshot)


def save_options(paths: Sequence[str | Path], options: Mapping[str, Any], dataset: Dataset | None = None) -> None:
    """Store `options` for `paths`, or delete the record if `options` is empty.

    A layout among the `options` is tied to `dataset`, if that is given. An OSError is only logged, so that the file
    still opens.
    """
    record_path, content = _get_record_path(paths), {"version": _VERSION, "options": dict(options)}
    if dataset is not None and "layout" in options:
        content |= {"sha256": dataset.source.sha256, "snapshot": store_snapshot(sample_snapshot(dataset))}
    try:
        if not options or not paths:
            record_path.unlink(missing_ok=True)
            return
        record_path.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(record_path) as temporary_path:
            temporary_path.write_text(json.dumps(content), "utf-8")
    except OSError:
        logging.getLogger(__name__).exception("The import choices could not be saved")


def save_source_options(source: Source) -> None:
    """Store the options with which `source` was read."""
    save_options(get_opened_paths(source), source.options)


def get_opened_paths(source: Source) -> tuple[str, ...]:
    """Return `source.paths` without the annotation table, which would be read as more data without its option."""
    return tuple(path for path in source.paths if path != source.options.get("annotations"))


def _get_record_path(paths: Sequence[str | Path]) -> Path:
    """Each source has its own file, so that two windows never overwrite each other's options."""
    key = json.dumps(sorted(str(Path(path).absolute()) for path in paths))
    return get_user_directory("config") / "import choices" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
