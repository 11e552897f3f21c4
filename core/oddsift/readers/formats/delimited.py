"""Files of cells, distinguished by their content: delimited text, or a workbook under any name."""

from pathlib import Path

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext
from oddsift.readers.formats.workbooks import WORKBOOK_SIGNATURES, read_workbook
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import Grid
from oddsift.readers.grid.splitting import split_text
from oddsift.readers.sources import read_bytes, to_utf8

_UNSUPPORTED_SIGNATURES = {
    b"%pdf": "a PDF document",
    b"<?xml": "an XML document",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<table": "a web page",
    b"{": "JSON or formatted text",
    b"[{": "JSON",
    b"[[": "JSON",
}


def read_cells(path: Path, context: ReadContext) -> Grid | Block:
    # In a list, so that the splitter can hold the only reference and free a large file early.
    content = [read_bytes(path, context)]
    if content[0].startswith(WORKBOOK_SIGNATURES):
        return read_workbook(content.pop(), context)
    start = content[0][:100].lstrip().lower()
    if format_name := next(
        (name for signature, name in _UNSUPPORTED_SIGNATURES.items() if start.startswith(signature)), None
    ):
        raise OddsiftError(
            f"It is {format_name}, which Oddsift does not read. Export the data as CSV or as a workbook."
        )
    return split_text(to_utf8(content.pop(), context), context)
