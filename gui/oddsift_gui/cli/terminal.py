"""Terminal output of the command line."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from oddsift.progress import Progress, ignore_progress
from oddsift.settings import Setting

MAX_LISTED_NAMES = 12


def print_lines(*lines: str, err: bool = False) -> None:
    """Print `lines`. Control characters become spaces, since user text could contain terminal escape sequences."""
    click.echo("\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines), err=err)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that shows the stage and a progress bar, or a no-op if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    from rich import console, progress

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    ]
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)

        def update_bar(stage: str, fraction: float | None = None, loss: float | None = None) -> None:
            text = stage if loss is None else f"{stage} (loss {loss:.3g})"
            bar.update(task, description=text, completed=min(fraction or 0, 0.999))  # a full bar stops the clock

        yield update_bar


def format_description(description: Mapping[str, Any]) -> Iterator[str]:
    for name, value in description.items():
        label = name.replace("_", " ").capitalize()
        if name == "notes":
            yield from (f"{'Warning' if note in description['warnings'] else 'Note'}: {note}" for note in value)
        elif name == "skipped":
            yield from (f"Skipped “{entry['name']}”: {entry['why']}" for entry in value)
        elif isinstance(value, list | tuple | dict):
            names = (
                [f"{key} = {entry}" for key, entry in value.items() if entry != ""]
                if isinstance(value, dict)
                else value
            )
            suffix = f" and {len(names) - MAX_LISTED_NAMES:,} more" if len(names) > MAX_LISTED_NAMES else ""
            if names and name != "warnings":
                yield f"{label}: {', '.join(map(str, names[:MAX_LISTED_NAMES]))}{suffix}"
        elif value not in (None, ""):
            yield f"{label}: {value}"


def format_settings(settings: Iterable[Setting]) -> Iterator[str]:
    for setting in settings:
        yield setting.name if setting.default is None else f"{setting.name} (default {setting.default})"
        yield f"    {setting.help}"
        yield from (f"      {value}: {label}" for value, label in setting.choices.items())
