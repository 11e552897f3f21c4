"""Finds the other way to read a file of series: one item a value, or one item a curve."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from oddsift import readers
from oddsift.analysis.series import get_series_layout
from oddsift.data import Curves, Dataset
from oddsift.errors import OddsiftError
from oddsift.progress import Progress
from oddsift.readers.layouts.recognising import MIN_CURVE_COUNT
from oddsift.results.result import Result
from oddsift_gui.state.import_memory import get_opened_paths
from oddsift_gui.state.loading import get_source
from oddsift_gui.state.request import Request

LAYOUT_OPTIONS = ("kind", "axis", "id", "orientation")
MAX_CELL_COUNT = 1_000_000  # it bounds the time of a trial reading at a few seconds
MAX_WIDE_POINT_COUNT = 100  # a longer row or column is a spectrum or a trace, whose points are no items


def find_other_reading(result: Result, pasted_text: str, progress: Progress) -> Request | None:
    """Return a request that reads the table of `result` as curves, or its curves as a table; None if there is none.

    Each candidate is tried on the source, so that the request is known to work.
    """
    dataset, sheet = result.dataset, result.dataset.sheet
    paths = get_opened_paths(dataset.source)
    if not (paths or pasted_text) or sheet is None or sheet.joined or len(sheet.cells.texts) > MAX_CELL_COUNT:
        return None
    kept_options = {name: value for name, value in dataset.source.options.items() if name not in LAYOUT_OPTIONS}
    for options in _list_candidate_options(result):
        request = Request(paths, pasted_text, options=kept_options | options)
        with suppress(OddsiftError):
            if _are_both_readings(dataset, readers.read(get_source(request), kept_options | options, progress)):
                return request
    return None


def _list_candidate_options(result: Result) -> Iterator[dict[str, Any]]:
    dataset = result.dataset
    assert dataset.sheet is not None
    if isinstance(dataset.content, Curves):
        if np.count_nonzero(dataset.sheet.row_owners >= 0) > len(dataset):
            yield {"kind": "table"}
        elif len(dataset.content.axis) <= MAX_WIDE_POINT_COUNT:
            yield {"kind": "table", "orientation": "cells"}
    elif dataset.source.options.get("orientation") == "cells":
        yield {"kind": "curves"}
    elif layout := get_series_layout(result):
        subject = {"id": layout.subject_column} if layout.subject_column in dataset.columns else {}
        yield {"kind": "curves", "orientation": "long", "axis": layout.axis_column, **subject}
    elif dataset.source.options.get("kind") == "table":
        yield {"kind": "curves", "orientation": "long"}


def _are_both_readings(first: Dataset, second: Dataset) -> bool:
    curves, table = (first, second) if isinstance(first.content, Curves) else (second, first)
    return len(table) > len(curves) and (curves is first or len(curves) >= MIN_CURVE_COUNT)
