"""Find the odd items in lab data.

>>> result = oddsift.scan("mice.csv", group="sex")
>>> result.to_frame().head()
"""

from typing import TYPE_CHECKING, Any

from oddsift.errors import OddsiftError

if TYPE_CHECKING:
    from oddsift.api import fit, read, scan

__version__ = "0.4.0"
__all__ = ["OddsiftError", "fit", "read", "scan"]


def __getattr__(name: str) -> Any:
    """The engine is imported on first use, so that the window can show before numpy and pandas have loaded."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("oddsift.api"), name)
