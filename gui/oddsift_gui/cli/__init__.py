"""The command line. Heavy libraries are imported only by the command that needs them."""

from oddsift_gui.cli.arguments import commands

__all__ = ["commands"]
