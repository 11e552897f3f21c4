import threading

import pytest

from oddsift.errors import OddsiftError
from oddsift_gui.jobs import Jobs
from window_driver import wait_until


@pytest.fixture
def jobs(qtbot):
    jobs = Jobs()
    yield jobs
    jobs.shut_down()


def test_work_runs_on_a_worker_and_ends_on_the_gui_thread(jobs):
    threads = []
    jobs.start(
        "key", lambda _: threading.current_thread(), lambda worker: threads.extend([worker, threading.current_thread()])
    )
    wait_until(lambda: jobs.is_idle)
    assert threads[0] is not threading.main_thread() and threads[1] is threading.main_thread()


def test_only_the_last_of_many_restarts_is_delivered(jobs):
    delivered = []
    for number in range(300):
        jobs.start("key", lambda _, number=number: number, delivered.append)
    wait_until(lambda: jobs.is_idle)
    assert delivered == [299]


def test_cancelling_stops_the_job_and_frees_the_executor(jobs):
    started, delivered = threading.Event(), []

    def run_forever(progress):
        while True:
            started.set()
            progress("Working")

    jobs.start("endless", run_forever, delivered.append)
    started.wait()
    jobs.cancel("endless")
    jobs.start("next", lambda _: "next", delivered.append)
    wait_until(lambda: jobs.is_idle)
    assert delivered == ["next"]


@pytest.mark.parametrize("error, signal", [(OddsiftError, "refused"), (MemoryError, "refused"), (KeyError, "crashed")])
def test_each_error_type_emits_its_signal(jobs, qtbot, error, signal):
    def fail(_):
        raise error

    with qtbot.waitSignal(getattr(jobs, signal)):
        jobs.start("key", fail)
    assert jobs.is_idle
