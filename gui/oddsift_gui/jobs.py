"""Runs jobs on worker threads, and delivers their results on the GUI thread."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from oddsift.errors import Cancelled, OddsiftError

OUT_OF_MEMORY_MESSAGE = "This computer ran out of memory. Close other programs, or open a part of the data."
# Each executor has one thread, so that rendering or saving never queues behind training.
EXECUTOR_NAMES = ("analysis", "views", "item", "slow views", "files", "autosave")


@dataclass(eq=False)
class Job:
    """Passed to the job's function as its `Progress` callback."""

    key: object
    executor_name: str
    title: str  # empty for a job too short to need a progress bar
    _post: Callable[[Job, Callable[[], object]], None]
    stage: str = ""
    fraction: float | None = None
    losses: list[float] = field(default_factory=list)
    cancelled: bool = False

    def __call__(self, stage: str, fraction: float | None = None, loss: float | None = None) -> None:
        if self.cancelled:
            raise Cancelled
        if stage != self.stage:
            self.losses = []
        self.stage, self.fraction = stage, fraction
        if loss is not None:
            self.losses.append(loss)

    def post(self, callback: Callable[[Any], object], value: Any) -> None:
        """Call `callback(value)` on the GUI thread, unless this job has been cancelled by then."""
        self._post(self, lambda: callback(value))


class Jobs(QObject):
    """Starting a job cancels the running job with the same key, whose result is discarded."""

    changed = Signal()
    refused = Signal(object)  # an OddsiftError from a job that has no error callback
    crashed = Signal(object)
    _posted = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._executors = {name: ThreadPoolExecutor(1, f"oddsift {name}") for name in EXECUTOR_NAMES}
        self._running: dict[object, Job] = {}
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_idle(self) -> bool:
        return not self._running

    @property
    def titled_jobs(self) -> list[Job]:
        return [job for job in self._running.values() if job.title]

    def get_executor_jobs(self, executor_name: str) -> list[Job]:
        return [job for job in self._running.values() if job.executor_name == executor_name]

    def is_running(self, key: object) -> bool:
        return key in self._running

    def start(
        self,
        key: object,
        work: Callable[[Job], Any],
        done: Callable[[Any], object] | None = None,
        refused: Callable[[OddsiftError], object] | None = None,
        *,
        executor_name: str = "views",
        title: str = "",
    ) -> None:
        if not self._executors:
            return
        if previous_job := self._running.get(key):
            previous_job.cancelled = True
        job = self._running[key] = Job(key, executor_name, title, self._posted.emit)
        self._executors[executor_name].submit(self._run, job, work, done, refused or self.refused.emit)
        if title:
            self.changed.emit()

    def cancel(self, key: object) -> None:
        if job := self._running.pop(key, None):
            job.cancelled = True
            self.changed.emit()

    def cancel_executor_jobs(self, executor_names: Iterable[str]) -> None:
        for job in [job for name in executor_names for job in self.get_executor_jobs(name)]:
            self.cancel(job.key)

    def shut_down(self) -> None:
        """Cancel all jobs and join the worker threads."""
        self.cancel_executor_jobs(EXECUTOR_NAMES)
        executors, self._executors = self._executors, {}
        for executor in executors.values():
            executor.shutdown(cancel_futures=True)

    def _run(self, job: Job, work: Callable[[Job], Any], done: Callable | None, refused: Callable) -> None:
        callback: Callable | None
        try:
            job(job.title)
            callback, result = done, work(job)
        except Cancelled:
            return
        except OddsiftError as error:
            callback, result = refused, error.with_traceback(None)
        except MemoryError:
            callback, result = refused, OddsiftError(OUT_OF_MEMORY_MESSAGE)
        except Exception as error:
            callback, result = self.crashed.emit, error
        job.post(self._finish, (job, callback, result))

    def _finish(self, completion: tuple[Job, Callable | None, Any]) -> None:
        job, callback, result = completion
        del self._running[job.key]
        try:
            if callback:
                callback(result)
        finally:
            if job.title:
                self.changed.emit()

    def _deliver(self, job: Job, call: Callable[[], object]) -> None:
        if not job.cancelled:
            call()
