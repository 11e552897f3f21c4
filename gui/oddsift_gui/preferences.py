"""Window preferences that persist between runs."""

from pathlib import Path

from PySide6.QtCore import QSettings

from oddsift.folders import get_user_directory

MAX_RECENT_PATHS = 8


def open_settings() -> QSettings:
    return QSettings(str(get_user_directory("config") / "window.ini"), QSettings.Format.IniFormat)


def get_appearance() -> str:
    return str(open_settings().value("appearance", "system"))


def get_recent_paths() -> list[str]:
    stored = open_settings().value("recent", [], list)
    return [str(path) for path in stored] if isinstance(stored, list) else []


def add_recent_path(path: str) -> None:
    open_settings().setValue(
        "recent", [path, *(other for other in get_recent_paths() if other != path)][:MAX_RECENT_PATHS]
    )


def get_last_directory() -> Path:
    return next((Path(path).parent for path in get_recent_paths()), Path.home())
