"""Reports why Oddsift cannot start, using only the standard library."""

import os
import shutil
import subprocess
import sys

from oddsift_gui.system_libraries import describe_missing_libraries

TITLE = "Oddsift cannot start"
MACOS_ALERT_ARGUMENTS = [
    "-e",
    "on run words",
    "-e",
    "display alert (item 1 of words) message (item 2 of words)",
    "-e",
    "end run",
]


def require_display() -> None:
    """Exit with a message if there is no display or a display library is missing: Qt would abort the process."""
    if (
        sys.platform != "linux"
        or os.environ.get("QT_QPA_PLATFORM", "xcb") != "xcb"
        or os.environ.get("WAYLAND_DISPLAY")
    ):
        return
    if not os.environ.get("DISPLAY"):
        exit_with_error(
            "There is no screen to show the window on. Without one, use “oddsift scan PATH --out ranking.csv”."
        )
    if message := describe_missing_libraries():
        exit_with_error(message)


def describe_import_error(error: ImportError) -> str:
    if getattr(sys, "frozen", False) and "cannot open shared object" not in str(error):
        return f"A part of the app is missing or damaged ({error}). Unpack or install Oddsift again."
    if isinstance(error, ModuleNotFoundError):
        return (
            f"The Python package “{error.name}” is not installed. In Oddsift's source folder, run "
            "“python packaging/launch.py”, which sets up everything."
        )
    return f"A library could not be loaded: {error}.\n\n{describe_missing_libraries() or 'Install Oddsift again.'}"


def exit_with_error(message: str) -> None:
    """Print `message` to standard error, show it in a native dialog if there is no terminal, and exit with status 1."""
    print(f"{TITLE}. {message}", file=sys.stderr)
    if not sys.stderr.isatty() and len(sys.argv) <= 2:  # a command's caller reads standard error
        _show_dialog(message)
    sys.exit(1)


def _show_dialog(message: str) -> None:
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.user32.MessageBoxW(None, message, TITLE, 0x10)
        return
    for program, *arguments in (
        ["osascript", *MACOS_ALERT_ARGUMENTS, TITLE, message],
        ["zenity", "--error", "--no-markup", "--title", TITLE, "--text", message],
        ["kdialog", "--title", TITLE, "--error", message],
        ["xmessage", "-center", f"{TITLE}. {message}"],
        ["notify-send", TITLE, message],
    ):
        if shutil.which(program):
            subprocess.run([program, *arguments], check=False)
            return
