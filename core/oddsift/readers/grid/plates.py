"""Detects measurements in a microplate layout: under numbered columns, and usually beside lettered rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from oddsift.data.wells import LOWERCASE_LETTER_ROWS, format_row_letter
from oddsift.readers.grid.cells import EMPTY, NUMBER, PADDED, TEXT, Grid
from oddsift.schema import lexicon

_PLATE_ROWS = {6: 4, 8: 6, 12: 8, 24: 16, 48: 32}  # by the count of columns
ROW_LETTERS = [format_row_letter(row) for row in range(max(_PLATE_ROWS.values()))]
_ROW_BY_LETTER = {letter: row for row, letter in enumerate(ROW_LETTERS)} | LOWERCASE_LETTER_ROWS
# A plate must start within these rows and columns.
_SEARCH_ROW_COUNT = 10_000
_SEARCH_COLUMN_COUNT = 1000
_MAX_READ_COUNT = 30  # rows of one letter


@dataclass(frozen=True, eq=False)
class Plate:
    header: int  # the row with the column numbers
    rows: np.ndarray  # (letters, reads) the rows of the grid
    letters: list[str]
    reads: list[str]  # a name, perhaps empty, for each of the rows of one letter
    columns: np.ndarray  # (grids side by side, numbers) the columns of the grid
    numbers: list[int]
    titles: list[str]  # of each grid, perhaps empty
    has_separate_letters: bool = False  # its last grid does not share those of the first

    def get_values(self, grid: Grid) -> np.ndarray:
        numbers = grid.numbers[np.ix_(self.rows.ravel(), self.columns.ravel())]
        return numbers[~np.isnan(numbers)]

    def get_wells(self, grid: Grid) -> tuple[list[str], list[str], np.ndarray]:
        """Return the names of the non-empty wells, the read names, and (wells, reads, 2) row and column indices."""
        rows, columns = np.broadcast_arrays(self.rows[:, None, None, :], self.columns.T[None, :, :, None])
        addresses = np.stack([rows, columns], axis=-1).reshape(len(self.letters) * len(self.numbers), -1, 2)
        used_mask = (grid.types[addresses[..., 0], addresses[..., 1]] != EMPTY).any(axis=1)
        wells = np.array([f"{letter}{number}" for letter in self.letters for number in self.numbers])
        if len(self.titles) == 1:
            grids = [""]
        elif all(self.titles):
            grids = self.titles
        else:
            grids = [f"Read {number}" for number in range(1, len(self.titles) + 1)]
        reads = [f"{name} {read}".strip() or "Value" for name in grids for read in self.reads]
        return wells[used_mask].tolist(), reads, addresses[used_mask]


def find_plates(grid: Grid) -> list[Plate]:
    plates: list[Plate] = []
    for header, runs in groupby(_find_column_number_runs(grid), key=lambda run: run[0]):
        if plates and header <= plates[-1].rows.max():
            continue
        adjacent_plates: list[Plate] = []
        for _, columns in runs:
            plate = _parse_lettered_plate(grid, header, columns) or _parse_adjacent_plate(
                grid, adjacent_plates, columns
            )
            if plate := plate or _parse_unlettered_plate(grid, header, columns):
                adjacent_plates.append(plate)
        plates += _merge_adjacent_plates(grid, adjacent_plates)
    return plates


def _find_column_number_runs(grid: Grid) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the row and columns of each run of 3 or more ascending column numbers with no number at its lower left."""
    types = grid.types[:_SEARCH_ROW_COUNT, :_SEARCH_COLUMN_COUNT]
    if len(types) < 2 or grid.width < 4:
        return
    non_numeric_mask = types < NUMBER
    label_below_mask = non_numeric_mask[1:] | np.vstack([non_numeric_mask[2:], non_numeric_mask[-1:]])
    rows, lefts = np.nonzero(label_below_mask[:, :-3] & ~non_numeric_mask[:-1, 1:-2])
    starts = grid.numbers[rows[:, None], lefts[:, None] + np.arange(1, 4)]
    ascending_mask = (starts % 1 == 0).all(axis=1) & (np.diff(starts) > 0).all(axis=1) & (starts[:, 0] > 0)
    ascending_mask &= starts[:, 2] <= max(_PLATE_ROWS)
    scan_position = (-1, 0)
    for row, left in zip(rows[ascending_mask].tolist(), lefts[ascending_mask].tolist(), strict=True):
        if (row, left + 1) < scan_position:
            continue
        numbers = grid.numbers[row, left + 1 :]
        number_mask = np.isin(grid.types[row, left + 1 :], (NUMBER, PADDED))
        continues_mask = number_mask & (np.diff(numbers, prepend=0) > 0) & (numbers % 1 == 0)
        length = int(np.append(continues_mask, False).argmin())
        scan_position = (row, left + 1 + length)
        if length >= 3 and numbers[length - 1] <= max(_PLATE_ROWS):
            yield row, np.arange(left + 1, left + 1 + length)


def _get_column_numbers(grid: Grid, header: int, columns: np.ndarray) -> list[int]:
    return grid.numbers[header, columns].astype(int).tolist()


def _is_full_width(numbers: list[int]) -> bool:
    return len(numbers) in _PLATE_ROWS and numbers[-1] == len(numbers)


def _parse_lettered_plate(grid: Grid, header: int, columns: np.ndarray) -> Plate | None:
    """Parse rows lettered A, B, C and so on, or a subset, each optionally followed by unlettered reads."""
    start = header + 1 if grid.types[header + 1].any() else header + 2
    below = np.arange(start, min(start + len(ROW_LETTERS) * _MAX_READ_COUNT + 1, grid.height))
    if not len(below) or grid.text(start, columns[0] - 1)[0].as_py() not in _ROW_BY_LETTER:
        return None
    labels = grid.text(below, columns[0] - 1).to_pylist()
    if labels[0].islower() and len(columns) < max(_PLATE_ROWS):  # lowercase throughout, and not just past Z
        labels = [label.upper() for label in labels]
    reads = next(
        (index for index, label in enumerate(labels[: _MAX_READ_COUNT + 1]) if index and label in _ROW_BY_LETTER), 1
    )
    if reads > 1 and (any(labels[1:reads]) or _ROW_BY_LETTER[labels[reads]] <= _ROW_BY_LETTER[labels[0]]):
        reads = 1
    letters = labels[:1]
    for label in labels[reads::reads]:
        if _ROW_BY_LETTER.get(label, -1) <= _ROW_BY_LETTER[letters[-1]]:
            break
        letters.append(label)
    end, numbers = len(letters) * reads, _get_column_numbers(grid, header, columns)
    corner = grid.text(header, columns[0] - 1)[0].as_py()
    if end > len(below) or not _has_plate_shape(letters, numbers, corner):
        return None
    if end < len(below) and labels[end] and _is_additional_item(grid, below[end], columns, labels[end], numbers):
        return None
    rows, after = below[:end].reshape(-1, reads), columns[-1] + 1
    names = [""] * reads
    if after < grid.width and np.array_equal(*(grid.text(rows[index], after) for index in (0, -1))):
        names = grid.text(rows[0], after).to_pylist()  # the same beside every letter, unlike a remark
    title = _find_title(grid, header, columns) or ("" if lexicon.is_plate_corner_label(corner) else corner)
    return Plate(header, rows, letters, names, columns[None], numbers, [title], has_separate_letters=True)


def _has_plate_shape(letters: list[str], numbers: list[int], corner: str) -> bool:
    """Return whether the labels fit a plate. Samples A to E in replicates 1 to 3 differ from one only by `corner`."""
    height = _ROW_BY_LETTER[letters[-1]] + 1
    if _is_full_width(numbers) and height <= _PLATE_ROWS[len(numbers)]:
        return len(letters) > 2 or len(numbers) >= 12
    standard_height = next(rows for width, rows in _PLATE_ROWS.items() if width >= max(numbers[-1], 12))
    fits = height <= standard_height or height in _PLATE_ROWS.values()
    are_adjacent = (np.diff(numbers) == 1).mean() > 0.5  # unlike hours or doses
    return fits and bool(are_adjacent) and len(letters) > 1 and lexicon.is_plate_corner_label(corner)


def _is_additional_item(grid: Grid, row: int, columns: np.ndarray, label: str, numbers: list[int]) -> bool:
    """Return whether `row` is an item, so that the letters above are sample names. Summaries and headers are not."""
    is_header = np.array_equal(grid.numbers[row, columns], numbers)
    has_values = (grid.types[row, columns] >= NUMBER).mean() > 0.5
    return bool(has_values) and not is_header and not lexicon.is_possible_summary_label(label)


def _parse_adjacent_plate(grid: Grid, adjacent_plates: list[Plate], columns: np.ndarray) -> Plate | None:
    """Parse a grid that shares the rows of the plate to its left."""
    if (
        not adjacent_plates
        or _get_column_numbers(grid, adjacent_plates[-1].header, columns) != adjacent_plates[-1].numbers
    ):
        return None
    title = _find_title(grid, adjacent_plates[-1].header, columns)
    return replace(adjacent_plates[-1], columns=columns[None], titles=[title], has_separate_letters=False)


def _parse_unlettered_plate(grid: Grid, header: int, columns: np.ndarray) -> Plate | None:
    """Parse vertically stacked full plates, with at most a time and a temperature beside each one's first row."""
    numbers = _get_column_numbers(grid, header, columns)
    if not _is_full_width(numbers):
        return None
    height, start, start_rows = _PLATE_ROWS[len(numbers)], header + 1, list[int]()
    while start + height <= grid.height:
        margin, wells = grid.types[start : start + height, : columns[0]], grid.types[start : start + height, columns]
        if margin[1:].any() or (margin == TEXT).any() or (wells >= NUMBER).sum() <= (wells == TEXT).sum():
            break
        if start_rows and grid.types[start, 0] < NUMBER:
            break
        start_rows.append(start)
        start += height
        if start < grid.height and not grid.types[start].any():
            start += 1
    if not start_rows:
        return None
    reads = grid.text(start_rows, 0).to_pylist() if len(start_rows) > 1 else [""]
    rows = np.add.outer(np.arange(height), start_rows)
    return Plate(
        header, rows, ROW_LETTERS[:height], reads, columns[None], numbers, [_find_title(grid, header, columns)]
    )


def _find_title(grid: Grid, header: int, columns: np.ndarray) -> str:
    """Return the text above `columns` if it has at most two cells, or else an empty string."""
    column_slice = slice(columns[0] - 1, columns[-1] + 1)
    above = [row for row in (header - 1, header - 2) if row >= 0 and grid.types[row, column_slice].any()]
    cells = [cell for cell in grid.text(above[0], column_slice).to_pylist() if cell] if above else []
    return " ".join(cells) if len(cells) <= 2 else ""


def _merge_adjacent_plates(grid: Grid, plates: list[Plate]) -> list[Plate]:
    """Merge grids on the same rows as reads of the same wells, unless their titles indicate otherwise."""
    joined: list[Plate] = []
    for plate in plates:
        if joined and _are_reads_of_one_plate(grid, joined[-1], plate):
            columns, titles = np.vstack([joined[-1].columns, plate.columns]), joined[-1].titles + plate.titles
            joined[-1] = replace(
                joined[-1], columns=columns, titles=titles, has_separate_letters=plate.has_separate_letters
            )
        else:
            joined.append(plate)
    return joined


def _are_reads_of_one_plate(grid: Grid, left: Plate, right: Plate) -> bool:
    same_wells = np.array_equal(left.rows, right.rows) and (left.letters, left.numbers) == (
        right.letters,
        right.numbers,
    )
    titles = (left.titles[-1], right.titles[0])
    if any(map(lexicon.is_setup_title, titles)) or lexicon.are_different_plate_titles(*titles):
        return False
    return same_wells and len(left.get_values(grid)) > 0 and len(right.get_values(grid)) > 0
