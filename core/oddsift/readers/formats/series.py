"""The .ts format of the UCR and UEA archives, and the parts of it that ARFF shares."""

from pathlib import Path

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.values import to_text_array
from oddsift.readers.sources import read_text


def read_ts(path: Path, context: ReadContext) -> FileItems[Traces]:
    header, lines = split_header_and_data(read_text(path, context))
    settings = dict(line.lower().split()[:2] for line in header if len(line.split()) > 1)
    if settings.get("@timestamps") == "true":
        raise OddsiftError("Its values carry time stamps, which are not read. Export them as a table of id, x and y.")
    is_labelled = "true" in (settings.get("@classlabel"), settings.get("@targetlabel"))
    cases = [(line_number, line.split(":")) for line_number, line in lines]
    traces = [
        parse_traces(line_number, fields[:-1] if is_labelled else fields, context) for line_number, fields in cases
    ]
    check_equal_shapes(traces, [line_number for line_number, _ in cases], settings.get("@equallength") == "true")
    labels = {"class": to_text_array([fields[-1].strip() for _, fields in cases])} if is_labelled else {}
    return FileItems(traces, annotations=labels)


def split_header_and_data(text: str) -> tuple[list[str], list[tuple[int, str]]]:
    """Return the lines before @data, and those after it with their line numbers."""
    numbered = enumerate((line.strip() for line in text.split("\n")), 1)
    lines = [(line_number, line) for line_number, line in numbered if line and line[0] not in "#%"]
    start = next((index for index, (_, line) in enumerate(lines) if line.lower().startswith("@data")), len(lines))
    if not lines[start + 1 :]:
        raise OddsiftError("It has no values under a line “@data”, so it may be cut short. Copy it again.")
    return [line for _, line in lines[:start]], lines[start + 1 :]


def parse_traces(line_number: int, channels: list[str], context: ReadContext) -> Traces:
    context.progress("Reading curves")
    with translate_parser_errors(f"a list of numbers on line {line_number:,}"):
        rows = [np.array(channel.replace("?", "nan").split(","), float) for channel in channels]
        values = np.full((1, len(rows), max(map(len, rows))), np.nan)
    for index, row in enumerate(rows):
        values[0, index, : len(row)] = np.where(np.isfinite(row), row, np.nan)
    return Traces.from_values(values)


def check_equal_shapes(traces: list[Traces], lines: list[int], equal_length: bool) -> None:
    compared = slice(1, 3 if equal_length else 2)
    for case, line in zip(traces, lines, strict=True):
        if case.values.shape[compared] != traces[0].values.shape[compared]:
            raise OddsiftError(f"Line {line:,} has more or fewer values than the first, so it may be cut short.")
