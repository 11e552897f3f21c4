"""The directories in which Oddsift stores its own files."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import PlatformDirs


def get_user_directory(purpose: Literal["cache", "config", "data", "log"]) -> Path:
    """Return the platform's directory for `purpose`, or one under ODDSIFT_HOME if that is set. It may not exist."""
    if home := os.environ.get("ODDSIFT_HOME"):
        return Path(home, purpose)
    return Path(getattr(PlatformDirs("Oddsift", appauthor=False), f"user_{purpose}_dir"))
