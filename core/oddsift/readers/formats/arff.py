"""Weka's ARFF: a table, dense or sparse, or curves in a relational attribute."""

import re
from dataclasses import replace
from pathlib import Path

from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.formats.series import check_equal_shapes, parse_traces, split_header_and_data
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.splitting import build_text_grid
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.values import to_text_array
from oddsift.readers.sources import read_text
from oddsift.wording import format_count

# Quoted text, a brace, a comment, or a bare word. Commas and spaces alike stand between them.
_TOKEN = re.compile(r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|[{}]|%.*|[^\s,{}%]+""")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(path: Path, context: ReadContext) -> Block | FileItems[Traces]:
    header, lines = split_header_and_data(read_text(path, context))
    declarations = [
        tokens[1:] for tokens in map(_tokenize_line, header) if len(tokens) > 2 and tokens[0].lower() == "@attribute"
    ]
    names = [_unquote_token(tokens[0]) for tokens in declarations]
    limits.CELLS.check(len(lines) * len(names))
    rows, weighted_count = list[list[str]](), 0
    for line_number, line in lines:
        context.progress("Reading", len(rows) / len(lines))
        tokens = _tokenize_line(line)
        if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
            tokens, weighted_count = tokens[:-3], weighted_count + 1
        with translate_parser_errors(f"ARFF on line {line_number:,}"):
            rows.append(
                _expand_sparse_row(tokens, declarations) if tokens[0] == "{" else list(map(_unquote_token, tokens))
            )
    if weighted_count:
        context.note(f"The weights of {format_count(weighted_count, 'row')} were left out; every row counts once.")
    line_numbers = [line_number for line_number, _ in lines]
    if declarations and declarations[0][1].lower() == "relational":
        traces = [
            parse_traces(line_number, row[0].split("\n"), context)
            for line_number, row in zip(line_numbers, rows, strict=True)
        ]
        check_equal_shapes(traces, line_numbers, True)
        return FileItems(traces, annotations={names[-1]: to_text_array([row[-1] for row in rows])})
    for line_number, row in zip(line_numbers, rows, strict=True):
        if len(row) != len(names):
            raise OddsiftError(f"Line {line_number:,} has {len(row)} values for {len(names)} attributes. Mend it.")
    nominal = frozenset(name for name, tokens in zip(names, declarations, strict=True) if tokens[1] == "{")
    return replace(Block.from_headings(names, build_text_grid(rows, context), context), labels=nominal)


def _tokenize_line(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquote_token(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPED.get(match[1], match[1]), token[1:-1])


def _expand_sparse_row(tokens: list[str], declarations: list[list[str]]) -> list[str]:
    """Expand (index, value) `tokens` to a dense row. Omitted cells are 0, or a nominal attribute's first value."""
    row = [_unquote_token(attribute[2]) if attribute[1] == "{" else "0" for attribute in declarations]
    for index, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        row[int(index)] = _unquote_token(value)
    return row
