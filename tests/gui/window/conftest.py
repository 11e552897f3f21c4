import gc
import threading

import pytest

import window_samples
from window_driver import Driver


@pytest.fixture
def start(qtbot, qtlog):
    """Opens windows; afterwards checks that they left no thread, no exception and no warning from Qt."""
    initial_threads, drivers = set(threading.enumerate()), []

    def start(path=None):
        drivers.append(Driver(path))
        drivers[-1].wait_until_idle()
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.quit()
    gc.collect()
    assert not [error for driver in drivers for error in driver.crashes]
    assert not [thread for thread in set(threading.enumerate()) - initial_threads if thread.name.startswith("oddsift")]
    assert not [record.message for record in qtlog.records if "This plugin does not support" not in record.message]


@pytest.fixture
def app(start):
    return start()


@pytest.fixture
def mice(app, tmp_path):
    app.drop(window_samples.table(tmp_path))
    return app


@pytest.fixture
def stalled(monkeypatch):
    """Blocks a job, by default once training has begun, until it is cancelled or the returned event is set."""
    from oddsift_gui.jobs import Job

    release, report = threading.Event(), Job.__call__

    def stall(when=lambda job: len(job.losses) > 1):
        def report_and_block(job, stage, fraction=None, loss=None):
            report(job, stage, fraction, loss)
            while when(job) and not release.wait(0.005):
                report(job, stage, fraction)

        monkeypatch.setattr(Job, "__call__", report_and_block)
        return release

    return stall
