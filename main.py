"""Starts Oddsift from a source folder: the window, or with `scan` or `inspect` the command line."""

import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parent / root) for root in ("core", "gui", "resources")]

if __name__ == "__main__":
    from oddsift_gui.startup import main

    main()
