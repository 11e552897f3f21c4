"""A square block -> a distance matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oddsift.data import Distances
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import EMPTY
from oddsift.readers.layouts.items import (
    FileItems,
    Items,
    build_annotated_items,
    build_ids_and_columns,
    collect_parts,
    combine_source_cells,
)
from oddsift.readers.layouts.roles import record_roles
from oddsift.readers.layouts.values import extract_annotations

_MAX_ANNOTATION_COUNT = 10


@dataclass(frozen=True, eq=False)
class SquareMatrix:
    matrix: np.ndarray
    names: Sequence[str]  # none where the block names neither rows nor columns
    label: int | None  # the block's column with those names
    columns: Sequence[int]  # the block's columns that make up the matrix
    has_matching_names: bool = False
    is_triangular: bool = False  # one triangle was empty, and mirrors the other


def find_square_matrix(block: Block) -> SquareMatrix | None:
    size, width = len(block), len(block.names)
    if size < 2 or not size <= width <= size + _MAX_ANNOTATION_COUNT:
        return None
    label, columns = _match_row_and_column_names(block) or (0 if width == size + 1 else None, [])
    has_matching_names = bool(columns)
    columns = columns or list(range(0 if label is None else 1, width))
    if len(columns) != size or block.numeric[columns].mean() < 0.5:
        return None
    cells = block.cells.pick(columns=columns)
    column_names = [block.headings[index] for index in columns] if block.has_header else []
    names = column_names if label is None else block.cells.get_column_text(label).to_pylist()
    empty_mask, matrix = cells.types == EMPTY, cells.numbers
    is_triangular = bool((empty_mask ^ empty_mask.T | np.eye(size, dtype=bool)).all())
    if is_triangular:
        matrix = np.where(empty_mask, matrix.T, matrix)
    if empty_mask.diagonal().all():
        matrix = np.where(np.eye(size, dtype=bool), 0, matrix)
    return SquareMatrix(matrix, names, label, columns, has_matching_names, is_triangular)


def _match_row_and_column_names(block: Block) -> tuple[int, list[int]] | None:
    """Return the column whose cells repeat the headings, and the matching column index for each row, or None."""
    index_by_name = {name: index for index, name in enumerate(block.headings) if name}
    for label in dict.fromkeys([0, *np.flatnonzero(~block.numeric)[:_MAX_ANNOTATION_COUNT].tolist()]):
        columns = [index_by_name.get(name, label) for name in block.cells.get_column_text(label).to_pylist()]
        if label not in columns and len(set(columns)) == len(block):
            return label, columns
    return None


def from_block(block: Block, context: ReadContext) -> FileItems[SquareMatrix]:
    square = find_square_matrix(block)
    if square is None:
        raise OddsiftError(
            f"A distance matrix must be square, but it has {len(block):,} rows and {int(block.numeric.sum()):,} "
            "columns of numbers. Check the header row, or choose another kind of data."
        )
    record_roles(block, square.label, square.columns, context)
    if square.is_triangular:
        context.note("Only one triangle of the matrix is filled; the other mirrors it.")
    if square.label is not None and block.has_header and not square.has_matching_names:
        context.note("Rows and columns have different names, and were matched by their order.")
    _validate_distances(square)
    others = sorted(set(range(len(block.names))) - {square.label, *square.columns})
    sheet = block.map_items_to_columns(square.columns, and_rows=True)
    return FileItems([square], square.names or None, extract_annotations(block, others), len(block), sheet)


def _validate_distances(square: SquareMatrix) -> None:
    matrix = square.matrix
    tolerance = 1e-6 * np.fmax.reduce(np.abs(matrix), axis=None)
    checks = (
        (lambda: np.isnan(matrix), "holds no number"),
        (lambda: matrix < -tolerance, "is {value:g}, and a distance cannot be negative"),
        (
            lambda: np.diag(np.abs(matrix.diagonal()) > tolerance),
            "is {value:g}, but an item is at distance 0 from itself",
        ),
        (
            lambda: np.abs(matrix - matrix.T) > tolerance,
            "is {value:g} but its mirror is {mirror:g}, so it is not symmetric",
        ),
    )
    for compute_mask, template in checks:
        if (violation_mask := compute_mask()).any():
            row, column = divmod(int(violation_mask.argmax()), len(matrix))
            cell_labels = [f"“{square.names[index]}”" if square.names else index + 1 for index in (row, column)]
            detail = template.format(value=matrix[row, column], mirror=matrix[column, row])
            raise OddsiftError(
                f"As a distance matrix, the cell in row {cell_labels[0]}, column {cell_labels[1]} {detail}. "
                "Mend it, or choose another kind of data."
            )


def assemble_items(items_by_file: Mapping[str, FileItems[SquareMatrix]], context: ReadContext) -> Items:
    if len(items_by_file) > 1:
        raise OddsiftError("Distance matrices cannot be joined. Open one of them, or read them all as graphs.")
    (square,) = collect_parts(items_by_file)
    matrix = ((square.matrix + square.matrix.T) / 2).clip(0)
    np.fill_diagonal(matrix, 0)
    return build_annotated_items(
        Distances(matrix), *build_ids_and_columns(items_by_file), combine_source_cells(items_by_file)
    )
