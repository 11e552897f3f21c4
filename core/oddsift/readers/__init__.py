"""Files, folders, pasted text, DataFrames and arrays -> a Dataset with its import log.

`formats` turns a file into a grid of cells or straight into items, `grid` finds the block of data
in a grid, and `layouts` interprets a block and joins the items of several files.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddsift.readers.context import Pasted
    from oddsift.readers.dataset_reader import read
    from oddsift.readers.previewing import Preview, preview
    from oddsift.readers.sources import fingerprint
    from oddsift.readers.summary import describe

__all__ = ["Pasted", "Preview", "describe", "fingerprint", "preview", "read"]

# Loaded on first use, so that the command line can list the reading options without importing pandas.
_MODULE_BY_NAME = {
    "Pasted": "context",
    "Preview": "previewing",
    "describe": "summary",
    "fingerprint": "sources",
    "preview": "previewing",
    "read": "dataset_reader",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
