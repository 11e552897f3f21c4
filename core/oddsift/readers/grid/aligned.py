"""Text that is aligned with spaces, where a cell may hold spaces or be empty."""

import re

import numpy as np

from oddsift.readers.grid.separators import NUMBER_TEXT

_COLUMN_NUMBERS = re.compile(r"\D*(\b\d\d? +){2,}\d\d?\s*$")
_ROW_LETTER = re.compile(r"\s*([A-Za-z]|A[A-F])(\s|$)")
_MAX_TITLE_FRACTION = 0.25  # a first run of numeric lines below this fraction of the second run is a title
_WORD = re.compile(r"\S+")


def split_aligned(lines: list[str]) -> list[list[str]] | None:
    """Split `lines` at gutters (character columns that are blank in all rows), so that cells may hold spaces.

    Returns None where the lines are not aligned. A line that crosses a gutter, such as a title, stays one cell.
    """
    counts = np.array([sum(bool(NUMBER_TEXT.fullmatch(word)) for word in line.split()) for line in lines])
    body = np.flatnonzero(counts >= max(1, np.quantile(counts, 0.75) / 2))
    if len(body) < 2:
        return None
    runs = np.split(body, np.flatnonzero(np.diff(body) > 1) + 1)
    if len(runs) > 1 and _MAX_TITLE_FRACTION * len(runs[1]) > len(runs[0]):
        body = body[len(runs[0]) :]
    width = max(map(len, lines)) + 1
    character_mask = np.array([line.ljust(width) for line in lines]).view("U1").reshape(len(lines), width) != " "
    body_mask = character_mask[body].any(axis=0)
    fields = _find_runs(body_mask)
    for above in range(body[0] - 1, max(body[0] - 4, -1), -1):
        if len(_find_runs(character_mask[above])) >= len(fields) - 1:
            widened = _find_fields_with_header(body_mask, character_mask[above])
            fields = widened if len(widened) >= len(_find_runs(body_mask)) - _count_single_spaces(body_mask) else fields
            break
    if len(fields) < max(2, np.median(counts[body])):
        return None
    gutters = [stop for _, stop in fields[:-1]]
    field_bounds = list(zip([0, *gutters], [*gutters, width], strict=True))
    crossing = character_mask[:, gutters].any(axis=1)
    return [
        [line] if crosses else [line[start:end] for start, end in field_bounds]
        for line, crosses in zip(lines, crossing, strict=True)
    ]


def _find_runs(character_mask: np.ndarray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(character_mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _count_single_spaces(character_mask: np.ndarray) -> int:
    """Count the gutters of width 1, which a header may span: “Mouse 12” under “Animal_id” is one cell."""
    return int((character_mask[:-2] & ~character_mask[1:-1] & character_mask[2:]).sum())


def _find_fields_with_header(body: np.ndarray, header: np.ndarray) -> list[tuple[int, int]]:
    """Return the (start, stop) of each field. A header word with no data under it joins its nearer neighbour."""
    character_mask = body | header
    runs = _find_runs(character_mask)
    for index, (start, stop) in enumerate(runs):
        before = start - runs[index - 1][1] if index else np.inf
        after = runs[index + 1][0] - stop if index + 1 < len(runs) else np.inf
        if not body[start:stop].any() and min(before, after) == 1:
            character_mask[stop if after == 1 else start - 1] = True
    return _find_runs(character_mask)


def split_aligned_plates(lines: list[str]) -> list[list[str]] | None:
    """Split `lines` into cells, with separate column widths for each plate. Returns None if there is no plate."""
    if not any(map(_ROW_LETTER.match, lines)):
        return None
    rows: list[list[str]] = []
    header_row, numbers, has_plate = 0, list[re.Match[str]](), False
    for line in lines:
        if numbers and _ROW_LETTER.match(line) and (wells := _split_plate_row(numbers, line)):
            corner = lines[header_row][: numbers[0].start()]
            rows[header_row], has_plate = [corner, *(number[0] for number in numbers)], True
            rows.append(wells)
            continue
        if line.strip():
            header_row, numbers = len(rows), _find_column_numbers(line)
        rows.append(line.split())
    return rows if has_plate else None


def _find_column_numbers(line: str) -> list[re.Match[str]]:
    """Return the consecutive column numbers in `line`; an empty list if it is not a plate header."""
    if not _COLUMN_NUMBERS.match(line):
        return []
    numbers = [word for word in _WORD.finditer(line) if word[0].isdecimal()]
    return numbers if len(numbers) > 2 and (np.diff([int(number[0]) for number in numbers]) == 1).all() else []


def _split_plate_row(numbers: list[re.Match[str]], line: str) -> list[str] | None:
    """Return the row letter and one cell per column. If some are empty, values go to the nearest of `numbers`."""
    letter, *values = _WORD.finditer(line)
    if len(values) >= len(numbers):
        return line.split()
    centres = np.array([sum(number.span()) for number in numbers])
    cells = {int(np.abs(centres - sum(value.span())).argmin()): value[0] for value in values}
    return [letter[0], *(cells.get(index, "") for index in range(len(numbers)))] if len(cells) == len(values) else None
