import queue
import sys
from contextlib import closing
from pathlib import Path

import pytest

from oddsift.routine.events import FileScored
from oddsift_gui.routine.notices import Notifier, describe_missing_notifier, show_desktop_notification


def make_event(name, *flagged):
    return FileScored(Path(name), name, 5, flagged, "It is high.", ())


def test_only_flags_raise_notices_and_a_burst_raises_one():
    shown = queue.Queue()
    with closing(Notifier(lambda *arguments: shown.put(arguments), min_interval=0.3)) as notices:
        notices.handle_event(make_event("good.csv"))
        notices.handle_event(make_event("a.csv", "S1"))
        assert shown.get(timeout=30) == ("Oddsift flagged a file", "a.csv: S1 stands out. It is high.")
        with notices._condition:  # so that both are queued before either is shown
            notices.handle_event(make_event("b.csv", "S2"))
            notices.handle_event(make_event("c.csv", "S3", "S4"))
        assert shown.get(timeout=30) == ("Oddsift flagged 2 files", "c.csv: S3 and S4 stand out. S3: It is high.")


@pytest.mark.skipif(sys.platform != "linux", reason="about Linux's notify-send")
def test_the_notification_command_gets_escaped_text(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    show_desktop_notification("Title", "with no program to show it")
    assert "notify-send" in describe_missing_notifier()
    (tmp_path / "notify-send").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{tmp_path}/shown"\n')
    (tmp_path / "notify-send").chmod(0o755)
    show_desktop_notification("Title", "-u <b>$HOME</b>")
    assert (tmp_path / "shown").read_text().splitlines()[-3:] == ["--", "Title", "-u &lt;b&gt;$HOME&lt;/b&gt;"]
