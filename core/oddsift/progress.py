"""The callback by which long-running functions report progress and are cancelled."""

from typing import Protocol


class Progress(Protocol):
    """Called several times a second, perhaps from several threads. Raising `Cancelled` stops the work.

    `fraction` runs from 0 to 1 within `stage`; `loss` is given while a network trains.
    """

    def __call__(self, stage: str, fraction: float | None = None, loss: float | None = None) -> None: ...


def ignore_progress(stage: str, fraction: float | None = None, loss: float | None = None) -> None:
    """The default callback, which does nothing."""
