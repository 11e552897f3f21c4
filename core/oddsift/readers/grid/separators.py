"""The separator of a delimited text. clevercsv detects it on the rows of data, since a title may hold any character."""

import re
from itertools import groupby

import numpy as np

from oddsift.readers.grid.cells import sample_evenly

CHARACTERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
NUMBER_TEXT = re.compile(r"[<>]?[-+−]?[.,]?\d[\d.,:']*([eE][-+]?\d+)?%?")

_SEPARATOR_NAMES = {character: name for name, character in CHARACTERS.items()} | {" ": "space"}
_SINGLE_COLUMN = "tab"  # splits nothing
_NUMBER_START = re.compile(r"(?<![^\s;|,])[<>]?[-+−]?\.?\d")
_DECIMAL_COMMA_NUMBER = re.compile(r"-?\d+(,\d+)?")
_QUOTED = re.compile(r'"[^"]*"')
_PUNCTUATION = re.compile(r"[^\w\s;|,.+-]")  # clevercsv would try it as a quote or an escape character
_PADDING = re.compile(r" +(?=[\t;|,])|(?<=[\t;|, ]) +")
_COMMENT = re.compile(rb"# [^:,;|\t]*: ")  # such as “# Exported: 2024-03-01”
# The size of the sample, which keeps the detection's cost independent of the file's size.
_WINDOW_BYTES, _MAX_LINE_BYTES = 200_000, 2000
_HEAD_LINE_COUNT, _BODY_LINE_COUNT = 12, 48


def guess_separator(data: bytes) -> str:
    """Return a key of CHARACTERS, or "space", for the UTF-8 text `data`."""
    header, rows = _find_data_rows(_sample_lines(data))
    if header and "," not in header and all(map(_DECIMAL_COMMA_NUMBER.fullmatch, rows)):
        return _SINGLE_COLUMN
    candidates = [character for character in _SEPARATOR_NAMES if 2 * sum(character in row for row in rows) > len(rows)]
    if len(candidates) > 1:
        import clevercsv

        sample = _PUNCTUATION.sub("x", "\n".join([header, *rows]).strip("\n"))
        dialect = clevercsv.Detector().detect(sample, candidates, method="consistency")
        if dialect and dialect.delimiter in candidates:
            return _SEPARATOR_NAMES[dialect.delimiter]
    return _SEPARATOR_NAMES[candidates[0]] if candidates else _SINGLE_COLUMN


def _sample_lines(data: bytes) -> list[str]:
    """Return the first lines and an even sample of the others, without padding and with `0` for each quoted cell."""
    ends = data if len(data) <= 2 * _WINDOW_BYTES else data[:_WINDOW_BYTES] + b"\n" + data[-_WINDOW_BYTES:]
    lines = [line for line in ends.splitlines() if line.strip() and not _COMMENT.match(line)]
    head, body = lines[:_HEAD_LINE_COUNT], lines[_HEAD_LINE_COUNT:]
    sample = head + [body[index] for index in sample_evenly(len(body), _BODY_LINE_COUNT)]
    texts = (line[:_MAX_LINE_BYTES].decode(errors="ignore") for line in sample)
    return [_PADDING.sub("", _QUOTED.sub("0", text)).strip(" ") for text in texts] or [""]


def _find_data_rows(lines: list[str]) -> tuple[str, list[str]]:
    """Return the line above the data, and the data: the longest run of lines with about the usual count of numbers."""
    number_counts = np.array([len(_NUMBER_START.findall(line)) for line in lines])
    data_mask = number_counts >= np.quantile(number_counts, 0.75) / 2
    runs = [list(run) for is_data, run in groupby(range(len(lines)), data_mask.__getitem__) if is_data]
    indices = max(runs, key=len)
    return lines[indices[0] - 1] if indices[0] else "", [lines[index] for index in indices]
