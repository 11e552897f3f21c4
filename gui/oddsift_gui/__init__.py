"""The front ends of Oddsift: window, reports and command line."""

import os

# PySide would make each class at its first use, and crashes if a worker's import does so while the window uses it.
os.environ["PYSIDE6_OPTION_LAZY"] = "0"
