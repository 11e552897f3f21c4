"""Implements `oddsift watch`."""

import signal
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from oddsift.routine.arrivals import DEBOUNCE_SECONDS
from oddsift.routine.events import Event, FileScored
from oddsift.routine.standard import ScoringReference
from oddsift.routine.watch import Watch
from oddsift_gui.cli import references, terminal
from oddsift_gui.routine.notices import Notifier, describe_missing_notifier, show_desktop_notification


def run(
    folder: Path, reference: Path, log: Path, wait: float | None, notices: bool, settings: Mapping[str, Any]
) -> None:
    saved_reference, notifier = references.find_saved_reference([reference]), Notifier(show_desktop_notification)

    def report_event(event: Event) -> None:
        warnings = event.warnings if isinstance(event, FileScored) else ()
        lines = [f"{datetime.now():%H:%M:%S} {event.text}", *(f"         Warning: {text}" for text in warnings)]
        terminal.print_lines(*lines, err=not isinstance(event, FileScored))
        if notices:
            notifier.handle_event(event)

    with terminal.progress_bar() as progress:
        standard = (
            saved_reference.open(progress) if saved_reference else ScoringReference.from_path(reference, progress)
        )
    keeps_history = saved_reference is not None and standard.has_equivalent_settings(standard.plan(settings).settings)
    record = saved_reference.record if saved_reference and keeps_history else None
    watch = Watch(folder, log, report_event, record, DEBOUNCE_SECONDS if wait is None else wait)
    # SIGINT (Ctrl+C) and SIGTERM (from a service manager) are the normal ways to stop a watch.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    with closing(watch), closing(notifier), suppress(KeyboardInterrupt):
        with terminal.progress_bar() as progress:
            scorer = standard.fit(progress, settings)
        terminal.print_lines(f"Watching {folder} against “{standard.name}”, and adding to {log}. Ctrl+C stops.")
        if not keeps_history:
            terminal.print_lines("No control charts are kept: they need a saved reference, with its own settings.")
        if notices and (reason := describe_missing_notifier()):
            terminal.print_lines(reason)
        watch.run(scorer, threading.Event())
    terminal.print_lines("Stopped. The same command goes on from here.")
