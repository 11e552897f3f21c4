"""The typical cell types and labels of a block's rows, against which other rows are classified."""

import re

import numpy as np

from oddsift.readers.grid.cells import EMPTY, MISSING, NUMBER, TEXT, Grid, sample_evenly
from oddsift.schema import lexicon

_SUBSAMPLE_SIZE = 60


class RowProfile:
    def __init__(self, grid: Grid, rows: np.ndarray) -> None:
        self.grid = grid
        self.rows = rows[sample_evenly(len(rows), _SUBSAMPLE_SIZE)]
        types = grid.types[self.rows]
        numbers, texts = (types >= NUMBER).sum(axis=0), (types == TEXT).sum(axis=0)
        self.numeric = numbers > texts
        self.dense = self.numeric & (2 * numbers >= len(self.rows))
        self.used = 2 * (types != EMPTY).sum(axis=0) >= len(self.rows)
        self.label_column = int(self.used.argmax())
        self.has_labels = not self.numeric[self.label_column]
        self.is_always_labelled = bool((types[:, self.label_column] >= TEXT).all())
        self._stem_cache: dict[int, set[str]] = {}

    def get_label(self, row: int) -> str:
        return self.grid.text(row, self.label_column)[0].as_py()

    def _get_stems(self, column: int) -> set[str]:
        """Return the labels of `column` with digits masked. The first and last rows are excluded, being under test."""
        if column not in self._stem_cache:
            inner = self.rows[1:-1] if len(self.rows) > 4 else self.rows
            labels = [] if self.numeric[column] else self.grid.text(inner, column).to_pylist()
            self._stem_cache[column] = {_compute_stem(label) for label in labels if label}
        return self._stem_cache[column]

    def has_matching_numbering(self, row: int) -> bool:
        """Return whether the first label of `row` follows its column's numbering, as S061 does for S001 to S060."""
        column = int(((self.grid.types[row] != EMPTY) & self.used).argmax())
        if self.grid.types[row, column] != TEXT:
            return False
        stem = _compute_stem(self.grid.text(row, column)[0].as_py())
        return "9" in stem and stem in self._get_stems(column)

    def has_matching_label(self, row: int) -> bool:
        if not self.has_labels:
            return bool(self.grid.types[row, self.label_column] >= NUMBER)
        stem, stems = _compute_stem(self.get_label(row)), self._get_stems(self.label_column)
        return stem in stems or (
            len(stems) > 3 and _compute_case_pattern(stem) in set(map(_compute_case_pattern, stems))
        )

    def are_full(self, rows: np.ndarray) -> np.ndarray:
        """Return a mask of the `rows` that have values in most of the dense columns, and few elsewhere."""
        types = self.grid.types[rows]
        value_counts = ((types >= NUMBER) | (types == MISSING))[:, self.dense].sum(axis=1)
        expected = int(self.dense.sum())
        unexpected_counts = (types[:, ~self.used] != EMPTY).sum(axis=1)
        return (value_counts >= max(expected / 2, min(2, expected), 1)) & ((unexpected_counts == 0) | (expected > 2))

    def is_item_row(self, row: int) -> bool:
        """Return whether `row`, which adjoins the block, is an item too, possibly one without values."""
        if self.has_matching_numbering(row):
            return True
        first = self.grid.get_first_text(row)
        if lexicon.is_remark(first) or self.is_text_header(row):
            return False
        if self.are_full(np.array([row]))[0]:
            return True
        types, widths = self.grid.types[row], self.grid.widths
        filled = types != EMPTY
        if widths is not None and filled.sum() == 1 and widths[row] < np.median(widths[self.rows]):
            return False
        if self.has_matching_label(row) or not (types >= TEXT).any():
            return True
        if (types >= NUMBER).any() or (types[self.numeric] == TEXT).any():
            return False
        # Only text, and only in text columns: an item, unless the ids have a pattern or it reads as a sentence.
        stems = self._get_stems(int(filled.argmax()))
        has_id_pattern = 0 < len(stems) <= max(1, len(self.rows) / 4) and all("9" in stem for stem in stems)
        is_sentence = ": " in first or first.count(" ") > 1 + max((stem.count(" ") for stem in stems), default=0)
        return not is_sentence and (filled.sum() > 1 or not has_id_pattern)

    def is_possible_item_row(self, row: int) -> bool:
        """Return whether the cell types of `row` match at least approximately, which suffices under a header."""
        if self.is_item_row(row):
            return True
        types = self.grid.types[row]
        if not (types >= NUMBER).any() or lexicon.is_remark(self.grid.get_first_text(row)):
            return False
        return self._are_malformed_numbers(row, np.flatnonzero(self.numeric & (types == TEXT)))

    def _are_malformed_numbers(self, row: int, columns: np.ndarray) -> bool:
        """Return whether all these cells contain a number, such as “about 4” or “3.1*”."""
        return all(re.search(r"(^|\W)\d", text) for text in self.grid.text(row, columns[:20]).to_pylist())

    def is_text_header(self, row: int) -> bool:
        """Return whether `row` has distinct texts above most of the numeric columns."""
        types = self.grid.types[row]
        columns = self.dense if self.dense.any() else self.numeric
        text_mask = columns & (types == TEXT)
        header_columns = np.flatnonzero(text_mask | (columns & (types == MISSING)))
        if 2 * len(header_columns) < columns.sum() or not text_mask.any() or self.has_matching_numbering(row):
            return False
        numbers = self.grid.numbers[row, types >= NUMBER]
        if len(numbers) >= text_mask.sum():
            is_key = len(header_columns) == 1 and header_columns[0] == self.label_column
            if is_key or (numbers % 1).any() or self._are_malformed_numbers(row, np.flatnonzero(text_mask)):
                return False
        if len(header_columns) == 1:
            return (types != EMPTY).sum() > 1 or self.used.sum() == 1 or header_columns[0] != self.label_column
        label = self.get_label(row)
        return len(self.grid.text(row, header_columns[:200]).unique()) > 1 or not label or lexicon.is_item_header(label)

    def is_number_header(self, row: int) -> bool:
        """Return whether `row`, above the profiled rows, holds wavelengths, times or column numbers."""
        types = self.grid.types[row]
        columns = np.flatnonzero(types >= NUMBER)
        if not len(columns) or self.has_matching_numbering(row):
            return False
        numbers, below = self.grid.numbers[row, columns][None], self.grid.numbers[self.rows[:20]][:, columns]
        count, label = len(columns), self.get_label(row)
        ordered, are_integers = count > 1 and are_monotone(numbers)[0], not (numbers % 1).any()
        if types[self.label_column] < NUMBER:
            corner = (not label or not self.has_labels) and self.is_always_labelled
            has_header_label = lexicon.is_item_header(label) or lexicon.is_axis_header(label)
            if ((has_header_label and not self.has_matching_label(row)) or (corner and count > 1)) and (
                ordered or are_integers
            ):
                return True
            if (types[self.dense] == TEXT).any() and (ordered or (are_integers and (below % 1 > 0).any())):
                return True
        if not ordered or (are_evenly_spaced(below).mean() > 0.5 and count > 2):
            return False
        differs_from_data = are_integers and (below % 1 > 0).mean() > 0.5
        is_counter = numbers[0, 0] in (0, 1) and (np.diff(numbers) == 1).all()
        if (is_counter and differs_from_data) or (count >= 5 and are_evenly_spaced(numbers)[0]):
            return True
        has_distinct_label = self.has_labels and count >= 3 and differs_from_data and not self.has_matching_label(row)
        return has_distinct_label or (count >= 8 and (np.abs(np.sign(np.diff(below)).mean(axis=1)) > 0.7).mean() < 0.2)


def are_monotone(rows: np.ndarray) -> np.ndarray:
    differences = np.diff(rows)
    return np.asarray((differences > 0).all(axis=-1) | (differences < 0).all(axis=-1))


def are_evenly_spaced(rows: np.ndarray) -> np.ndarray:
    """Return a mask of the `rows` that are monotonic with equal differences, up to rounding."""
    differences = np.abs(np.diff(rows))
    return are_monotone(rows) & (differences.max(axis=-1) <= 1.05 * differences.min(axis=-1))


def _compute_stem(label: str) -> str:
    return "well 9" if lexicon.WELL.fullmatch(label) else re.sub(r"\d+", "9", label)


def _compute_case_pattern(stem: str) -> str:
    return re.sub(r"[^\W\dA-Z_]+", "a", re.sub("[A-Z]+", "A", stem))
