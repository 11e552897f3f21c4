"""The reading options. An option that is not set is inferred from the input."""

from oddsift.settings import Setting

KINDS = {
    "table": "Table",
    "curves": "Curves",
    "shapes": "Shapes",
    "images": "Images",
    "graphs": "Graphs",
    "distances": "Distance matrix",
}
SEPARATORS = {"comma": "Comma", "semicolon": "Semicolon", "tab": "Tab", "bar": "Vertical bar", "space": "Spaces"}
DECIMALS = {"point": "Point (1,234.5)", "comma": "Comma (1.234,5)"}
ORIENTATIONS = {
    "rows": "One item a row",
    "columns": "One item a column",
    "long": "Long: several rows an item",
    "cells": "One item a cell: conditions or replicates in columns",
}
_PATTERNS = "Give a name, a column number, part of a name, or a pattern with *."

READING_OPTIONS: tuple[Setting, ...] = (
    Setting("kind", "Kind of data", "What the items are.", "choice", choices=KINDS),
    Setting("id", "Id column", "The column that names each item.", "text"),
    Setting("sheet", "Sheet", "The sheet, array, table or run of a file that has several, by name.", "text"),
    Setting("block", "Block", "Which block of data to read where there are several, from 1.", "integer", minimum=1),
    Setting("header_row", "Header row", "The row that names the columns; 0 if there is none.", "integer", minimum=0),
    Setting("last_row", "Last row", "The last row of the file that holds data.", "integer", minimum=1),
    Setting("separator", "Separator", "What stands between the cells of a text file.", "choice", choices=SEPARATORS),
    Setting("decimal", "Decimal mark", "The mark before the fraction of a number.", "choice", choices=DECIMALS),
    Setting("encoding", "Encoding", "The encoding of a text file, such as utf-8, cp1252 or shift_jis.", "text"),
    Setting("orientation", "Layout", "Where the items are in the block.", "choice", choices=ORIENTATIONS),
    Setting("missing", "Missing codes", "Further cell values that mean “not measured”, such as 0 or -999.", "list"),
    Setting("measurements", "Only these columns", f"Analyse these columns and no others. {_PATTERNS}", "list"),
    Setting("include", "Also analyse", f"Analyse these columns besides the usual ones. {_PATTERNS}", "list"),
    Setting("ignore", "Do not analyse", f"Keep these columns as annotations only. {_PATTERNS}", "list"),
    Setting("categories", "Categories", f"Analyse these columns as categories. {_PATTERNS}", "list"),
    Setting("where", "Only rows where", "Keep the rows that meet a condition, such as test=1 or Age>=8.", "list"),
    Setting("axis", "Axis column", "The column with the axis of curves, or a long table's measurement names.", "text"),
    Setting("coordinates", "Coordinates", "The two or three columns with the points of shapes, in order.", "list"),
    Setting("closed", "Closed outlines", "Whether each shape ends where it began.", "switch"),
    Setting("annotations", "Annotation table", "A file with more columns about the items, joined by id.", "text"),
    Setting("layout", "Plate layout", "A label for some wells, such as “A1-A3 B1: Sample=Serum 1”.", "list"),
)
