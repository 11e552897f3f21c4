"""Locates the blocks of data in a grid: each one's header, item rows, summaries and remarks."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from oddsift.readers.grid.cells import EMPTY, NUMBER, TEXT, Grid
from oddsift.readers.grid.plates import Plate
from oddsift.readers.grid.profile import RowProfile
from oddsift.readers.grid.summaries import count_summary_rows, find_group_summaries
from oddsift.schema import lexicon

_MAX_GAP_COUNT = 300  # examined from each end; more gaps than that are formatting, not block boundaries
_TITLE_SEARCH_ROW_COUNT = 8  # over a header, in which its title is looked for
_EDGE_ROW_COUNT = 400  # rows at each end of a block that are classified individually


@dataclass(frozen=True, eq=False)
class Span:
    header: tuple[int, ...]  # rows of the grid, top first; none for a block without a header
    rows: np.ndarray
    size: int  # the count of numeric cells
    summaries: tuple[int, ...] = ()  # rows of means and the like, under it or within it
    remarks: tuple[int, ...] = ()  # comments, subtitles and repeated headers within it
    plate: Plate | None = None
    subtitle: int | None = None  # the row that separates it from earlier blocks under the same header

    @classmethod
    def from_plate(cls, grid: Grid, plate: Plate) -> Span:
        return cls((plate.header,), np.sort(plate.rows, axis=None), len(plate.get_values(grid)), plate=plate)

    @property
    def top(self) -> int:
        return self.header[0] if self.header else int(self.rows[0])


class SpanFinder:
    """Rows with numbers form runs. A run continues the block above it unless a header starts a new one."""

    def __init__(self, grid: Grid, excluded_mask: np.ndarray | None = None) -> None:
        """`excluded_mask` is True for rows that belong to another block, such as a plate."""
        self.grid = grid
        self.filled_counts = np.count_nonzero(grid.types, axis=1)
        self.numbers = np.count_nonzero(grid.types >= NUMBER, axis=1)
        self.excluded_mask = np.zeros(grid.height, bool) if excluded_mask is None else excluded_mask
        self.filled_counts[self.excluded_mask] = self.numbers[self.excluded_mask] = 0
        text_rows = np.flatnonzero(grid.types[:_EDGE_ROW_COUNT, 0] == TEXT)
        for row, text in zip(text_rows, grid.text(text_rows, 0).to_pylist(), strict=True):
            if text[0] in "#%" and lexicon.is_remark(text):
                self.numbers[row] = 0

    def find_spans(self) -> list[Span]:
        groups = self._split_groups(np.flatnonzero(self.numbers))
        if not groups:
            return self.find_text_span()
        spans: list[Span] = []
        stop_row = self.grid.height
        for index in reversed(range(len(groups))):
            min_row = groups[index - 1][-1] + 1 if index else 0
            if span := self._build_span(groups[index], min_row, stop_row):
                spans.insert(0, span)
                stop_row = span.top
        return spans

    def find_span_under(self, header: int | None) -> list[Span]:
        """Return the block under the row `header`, or the largest block, without a header, if `header` is None."""
        start = 0 if header is None else header + 1
        groups = self._split_groups(start + np.flatnonzero(self.numbers[start:]))
        if not groups:
            rows = self._find_filled_rows(start, self.grid.height)
            return [Span(() if header is None else (header,), rows, 0)] if len(rows) else []
        index = int(np.argmax([self.numbers[group].sum() for group in groups])) if header is None else 0
        profile = RowProfile(self.grid, groups[index])
        stop_row = groups[index + 1][0] if index + 1 < len(groups) else self.grid.height
        if header is None:
            first = self._find_first_item(profile, groups[index], groups[index - 1][-1] + 1 if index else 0)
            span = self._complete_span(profile, (), first, groups[index], stop_row)
        else:
            span = self._complete_span(
                profile, (header, *self._find_unit_rows(header, profile)), start, groups[index], stop_row
            )
        return [span] if span else []

    def _find_filled_rows(self, start: int, stop: int) -> np.ndarray:
        return start + np.flatnonzero(self.filled_counts[start:stop])

    def _select_informative_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the first `rows`, and after them only those at either end of a run with the same cell types."""
        if len(rows) <= _EDGE_ROW_COUNT:
            return rows
        changes = (np.diff(self.grid.types[rows], axis=0) != 0).any(axis=1) | (np.abs(np.diff(rows)) > 1)
        informative_mask = (
            np.append(changes, True) | np.append(True, changes) | (np.arange(len(rows)) < _EDGE_ROW_COUNT)
        )
        return rows[informative_mask][: 10 * _EDGE_ROW_COUNT]

    def find_text_span(self) -> list[Span]:
        """Return a span of all rows under the first one with at least the median count of filled cells."""
        rows = np.flatnonzero(self.filled_counts)
        if len(rows) < 2:
            return []
        full = rows[self.filled_counts[rows] >= np.median(self.filled_counts[rows])]
        rows_below = rows[rows > full[0]]
        return [Span((int(full[0]),), rows_below, 0)] if len(rows_below) else []

    def _split_groups(self, rows: np.ndarray) -> list[np.ndarray]:
        """Split `rows`, which hold numbers, wherever a new block starts."""
        gaps = np.flatnonzero(np.diff(rows) > 1) + 1
        if len(gaps) > 2 * _MAX_GAP_COUNT:
            gaps = np.concatenate([gaps[:_MAX_GAP_COUNT], gaps[-_MAX_GAP_COUNT:]])
        starts = [0]
        for gap, stop in zip(gaps, np.append(gaps, len(rows))[1:], strict=True):
            if self._is_block_start(rows[starts[-1] : gap], rows[gap : max(stop, gap + 3)], stop - gap):
                starts.append(int(gap))
        return np.split(rows, starts[1:]) if len(rows) else []

    def _is_block_start(self, before: np.ndarray, after: np.ndarray, run_length: int) -> bool:
        gap = np.arange(before[-1] + 1, after[0])
        if self.excluded_mask[gap].any():
            return True
        is_separated = (bool((self.filled_counts[gap] <= 1).any()) and self.grid.width > 1) or not self.filled_counts[
            gap
        ].all()
        if is_separated and run_length > 1 and RowProfile(self.grid, after[1:run_length]).is_number_header(after[0]):
            return not RowProfile(self.grid, before).has_matching_numbering(after[0])
        if not self.filled_counts[gap].any():
            return False
        below, above = RowProfile(self.grid, after[:run_length]), RowProfile(self.grid, before)
        header = next(
            (row for row in gap[::-1][:_EDGE_ROW_COUNT] if self.filled_counts[row] and below.is_text_header(row)), None
        )
        if header is None or above.has_matching_numbering(header):
            return False
        earlier = self._find_header_above(above, before[0], 0)
        if earlier is None or (above.dense != below.dense).mean(where=above.dense | below.dense) > 0.5:
            return True
        earlier_headers = [self.grid.get_row_text(row) for row in self._find_header_rows(earlier, 0)]
        if self.grid.get_row_text(header) in earlier_headers:
            return self._is_titled(header, above, earlier_headers)
        relabelled = below.has_matching_numbering(after[0]) and not below.has_matching_label(before[-1])
        renamed = bool(below.get_label(header)) and self._is_labelled_as_header(below, header, earlier_headers)
        return is_separated or relabelled or renamed or below.dense.sum() > 2

    def _is_titled(self, header: int, above: RowProfile, earlier_headers: list[list[str]]) -> bool:
        """Return whether a title such as “Analyte:, IL-6” lies between the items above and the repeated `header`."""
        for row in self._find_filled_rows(max(0, header - _TITLE_SEARCH_ROW_COUNT), header)[::-1]:
            if self.grid.get_row_text(row) not in earlier_headers:
                is_short = self.filled_counts[row] <= 2 and self.filled_counts[row] < above.used.sum()
                is_key = lexicon.is_remark(self.grid.get_first_text(row))
                return bool(is_short or is_key or not self.numbers[row]) and not above.has_matching_numbering(row)
        return False

    def _build_span(self, group: np.ndarray, min_row: int, stop_row: int) -> Span | None:
        profile = RowProfile(self.grid, group)
        first = self._find_first_item(profile, group, min_row)
        header = self._find_header_above(profile, first, min_row)
        leading = group[group >= first][:_EDGE_ROW_COUNT]
        top = int(leading[profile.are_full(leading).argmax()]) if len(leading) else first
        rows_below = group[group > top]
        if header is None:
            rows_below = rows_below[~self._compute_header_repeat_mask(top, profile, rows_below)]
        if header is None and len(rows_below) and (below := RowProfile(self.grid, rows_below)).is_number_header(top):
            return self._complete_span(below, (top, *self._find_unit_rows(top, below)), top + 1, group, stop_row)
        if header is None:
            return self._complete_span(profile, (), first, group, stop_row)
        rows = self._find_header_rows(header, min_row)
        return self._complete_span(
            profile, (*rows, *self._find_unit_rows(header, profile)), header + 1, group, stop_row
        )

    def _find_first_item(self, profile: RowProfile, group: np.ndarray, min_row: int) -> int:
        """Return the first item row. Scans upwards from a run of full rows, which excludes numbers in a preamble."""
        first = int(group[0])
        if not (profile.is_possible_item_row(first) and self._find_header_above(profile, first, min_row) is not None):
            rows = self._find_filled_rows(first, first + _EDGE_ROW_COUNT)
            length = min(5, len(rows))
            full_row_counts = np.convolve(profile.are_full(rows), np.ones(length), "valid")
            first = int(rows[full_row_counts.argmax()])
            while not profile.is_item_row(first) and first < group[-1] and full_row_counts.max() < length:
                first = int(group[group > first][0])
        above = self._select_informative_rows(self._find_filled_rows(min_row, first)[::-1])
        return int(min(takewhile(profile.is_item_row, above), default=first))

    def _find_header_above(self, profile: RowProfile, first: int, min_row: int) -> int | None:
        """Return the nearest header above `first`, skipping items without values and up to two other lines."""
        non_item_count = 0
        for row in self._select_informative_rows(self._find_filled_rows(min_row, first)[::-1]):
            if profile.is_text_header(row) and self._is_header_shaped(profile, row):
                return int(row)
            if not profile.is_possible_item_row(row):
                non_item_count += 1
                if non_item_count > 2 or self.numbers[row]:
                    break
        return None

    def _is_header_shaped(self, profile: RowProfile, row: int) -> bool:
        """False for “Operator:, Kim” and for a sentence that was cut at its spaces."""
        cells = [cell for cell in self.grid.get_row_text(row) if cell]
        names = cells[1:] if cells[0] in "#%" else cells
        is_sentence = self.grid.widths is not None and len(names) > profile.used.sum() and lexicon.is_remark(cells[0])
        return not is_sentence and not any(name.endswith(":") for name in names[:1])

    def _find_header_rows(self, lowest: int, min_row: int) -> tuple[int, ...]:
        """Return the row `lowest` and the rows directly above it that may be part of the same header."""
        candidates = range(lowest - 1, max(min_row, lowest - 2) - 1, -1)
        upper = takewhile(lambda row: self.filled_counts[row] > (self.grid.types[row, 0] != EMPTY), candidates)
        return (*reversed(list(upper)), lowest)

    def _find_unit_rows(self, header: int, profile: RowProfile) -> tuple[int, ...]:
        def has_units(row: int) -> bool:
            types, cells = self.grid.types[row], self.grid.get_row_text(row)
            over_numbers = types[profile.numeric].any() and not self.numbers[row]
            unlabelled = types[profile.label_column] < TEXT and profile.is_always_labelled
            is_unit_like = is_units_row(cells) or (
                unlabelled and (profile.has_labels or TEXT in types[profile.numeric])
            )
            return bool(over_numbers and is_unit_like) and not profile.has_matching_numbering(row)

        return tuple(takewhile(has_units, range(header + 1, min(header + 3, self.grid.height))))

    def _complete_span(
        self, profile: RowProfile, header: tuple[int, ...], start: int, group: np.ndarray, stop_row: int
    ) -> Span | None:
        start = max((start - 1, *header)) + 1
        rows = self._find_filled_rows(start, self._find_last_item(profile, group, stop_row) + 1)
        remarks = self._find_remarks(profile, header, rows)
        rows = rows[~np.isin(rows, remarks)] if remarks else rows
        is_summary = find_group_summaries(profile, rows)
        others = np.flatnonzero(~is_summary)
        is_summary[others[len(others) - count_summary_rows(profile, rows[others]) :]] = True
        items = rows[~is_summary]
        if not len(items):
            return None
        return Span(header, items, int(self.numbers[items].sum()), tuple(rows[is_summary]), remarks)

    def _find_last_item(self, profile: RowProfile, group: np.ndarray, stop_row: int) -> int:
        tail = group[-_EDGE_ROW_COUNT:]
        full = tail[profile.are_full(tail)]
        confirmed_rows = (row for row in full[::-1] if self._is_item_at_end(profile, row))
        last = int(next(confirmed_rows, tail[0]))
        previous = last
        for row in self._select_informative_rows(self._find_filled_rows(last + 1, stop_row)):
            adjoins, previous = previous == last and self.filled_counts[row - 1] > 0, row
            has_values = self.numbers[row] and profile.is_possible_item_row(row)
            if (
                profile.has_matching_numbering(row)
                or (adjoins and profile.is_possible_item_row(row))
                or (has_values and profile.has_matching_label(row))
            ):
                last = int(row)
        return last

    def _is_item_at_end(self, profile: RowProfile, row: int) -> bool:
        """With one column of numbers, a footer such as “Operator, 42” is as full as any item."""
        if profile.dense.sum() > 1 or profile.has_matching_label(row):
            return True
        return bool(self.filled_counts[row - 1]) and not lexicon.is_remark(self.grid.get_first_text(row))

    def _find_remarks(self, profile: RowProfile, header: tuple[int, ...], rows: np.ndarray) -> tuple[int, ...]:
        headers = [self.grid.get_row_text(row) for row in header]

        def is_remark(row: int) -> bool:
            cells = self.grid.get_row_text(row)
            if cells in headers or (lexicon.is_remark(cells[0]) and not profile.are_full(np.array([row]))[0]):
                return True
            if self.numbers[row] or profile.has_matching_numbering(row):
                return False
            if (
                profile.dense.sum() > 1
                and profile.is_text_header(row)
                and self._is_labelled_as_header(profile, row, headers)
            ):
                return True
            is_subtitle = (
                self.filled_counts[row] == 1 and (self.grid.types[row] == TEXT).any() and profile.used.sum() > 1
            )
            return bool(is_subtitle) and not profile.is_item_row(row)

        return tuple(filter(is_remark, self._find_remark_candidates(profile, header, rows)[: 10 * _EDGE_ROW_COUNT]))

    def _is_labelled_as_header(self, profile: RowProfile, row: int, headers: list[list[str]]) -> bool:
        """Return whether `row` has a header's label, unlike an item whose values are all “failed” or “lost”."""
        label = profile.get_label(row)
        return (
            not label or lexicon.is_item_header(label) or any(label == cells[profile.label_column] for cells in headers)
        )

    def _find_remark_candidates(self, profile: RowProfile, header: tuple[int, ...], rows: np.ndarray) -> np.ndarray:
        """Return the `rows` without numbers, those as short as “Plate:, 2”, and those with the header's numbers."""
        candidate_mask = self.numbers[rows] == 0
        if profile.used.sum() > 2:
            candidate_mask |= (self.filled_counts[rows] == 2) & (self.grid.types[rows, 0] == TEXT)
        for row in header:
            candidate_mask |= self._compute_header_repeat_mask(row, profile, rows)
        return rows[candidate_mask]

    def _compute_header_repeat_mask(self, header: int, profile: RowProfile, rows: np.ndarray) -> np.ndarray:
        """Return a mask of the `rows` that start with the numbers of a `header` such as “Sample, 450, 620”."""
        columns = np.flatnonzero(self.grid.types[header] >= NUMBER)[:5]
        if len(columns) < 2 or self.grid.types[header, profile.label_column] >= NUMBER:
            return np.zeros(len(rows), bool)
        return np.asarray((self.grid.numbers[np.ix_(rows, columns)] == self.grid.numbers[header, columns]).all(axis=1))


def is_units_row(cells: list[str]) -> bool:
    """Return whether most `cells` after the first are units, and not the dashes of an item without values."""
    non_empty_cells = [cell for cell in cells[1:] if cell]
    if non_empty_cells and all(set(cell) <= set("-=_") for cell in non_empty_cells):
        return set(cells[0]) <= set("-=_")
    return bool(non_empty_cells) and sum(map(lexicon.is_unit, non_empty_cells[:200])) >= 0.6 * len(
        non_empty_cells[:200]
    )
