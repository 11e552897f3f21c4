"""Desktop notifications for flagged files. The command line uses them too, so this module does not import Qt."""

import html
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from oddsift.routine.events import Event, FileScored

MIN_INTERVAL_SECONDS = 10.0  # flags within this time of a notification are coalesced into the next one
MAX_TEXT_LENGTH = 250  # Windows shows no more
COMMAND_TIMEOUT_SECONDS = 15
# The title and text are passed to both scripts as data, never interpolated.
APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms, System.Drawing; $icon = New-Object Windows.Forms.NotifyIcon; "
    "$icon.Icon = [Drawing.SystemIcons]::Warning; $icon.Visible = $true; "
    "$icon.ShowBalloonTip(8000, $env:ODDSIFT_TITLE, $env:ODDSIFT_TEXT, 'Warning'); Start-Sleep 8; $icon.Dispose()"
)


class Notifier:
    """Calls `show(title, text)` on a dedicated thread, at most once in `min_interval` seconds."""

    def __init__(self, show: Callable[[str, str], object], min_interval: float = MIN_INTERVAL_SECONDS) -> None:
        self._show, self._min_interval = show, min_interval
        self._condition, self._is_closed = threading.Condition(), False
        self._latest_text, self._pending_count = "", 0
        self._thread = threading.Thread(target=self._run_notification_loop, name="oddsift notices", daemon=True)

    def handle_event(self, event: Event) -> None:
        if isinstance(event, FileScored) and event.needs_attention:
            with self._condition:
                self._latest_text, self._pending_count = event.text, self._pending_count + 1
                self._condition.notify()
            if self._thread.ident is None:
                self._thread.start()

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify()

    def _run_notification_loop(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._pending_count or self._is_closed)
                if self._is_closed:
                    return
                text, count, self._pending_count = self._latest_text, self._pending_count, 0
            title = "Oddsift flagged a file" if count == 1 else f"Oddsift flagged {count:,} files"
            self._show(title, text if len(text) <= MAX_TEXT_LENGTH else text[: MAX_TEXT_LENGTH - 1] + "…")
            with self._condition:
                self._condition.wait_for(lambda: self._is_closed, self._min_interval)


def show_desktop_notification(title: str, text: str) -> None:
    """Run the platform's notification command. Errors are ignored, so that they cannot stop the watch."""
    command = {
        "darwin": ["osascript", "-e", APPLESCRIPT, title, text],
        "win32": ["powershell", "-NoProfile", "-NonInteractive", "-Command", POWERSHELL],
    }.get(sys.platform, ["notify-send", "--app-name=Oddsift", "--", title, html.escape(text, quote=False)])
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        environment = {**os.environ, "ODDSIFT_TITLE": title, "ODDSIFT_TEXT": text}
        subprocess.run(command, env=environment, capture_output=True, timeout=COMMAND_TIMEOUT_SECONDS, check=False)


def describe_missing_notifier() -> str:
    if sys.platform == "linux" and not shutil.which("notify-send"):
        return "Desktop notices need the program notify-send (in Debian and Ubuntu, the package libnotify-bin)."
    return ""
