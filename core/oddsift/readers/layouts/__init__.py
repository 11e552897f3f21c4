"""Interpretation of cells as a table, curves, shapes, a graph or distances.

Each kind's module has `from_block(block, context)` for one file, optionally `from_array` for a 3-D array, and
`assemble_items({file name: its result}, context) -> Items`.
"""

from importlib import import_module
from types import ModuleType


def get_layout_module(kind: str) -> ModuleType:
    return import_module(f"{__name__}.{kind}")
