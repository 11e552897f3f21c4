import os
import shutil
import sys

import pytest

from driving import App, start_virtual_display
from oddsift.folders import get_user_directory
from sample_files import write_sample
from sample_projects import ROOT


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_review_export_save_and_reopen_in_a_real_window(tmp_path):
    command = [sys.executable, str(ROOT / "main.py")]
    with start_virtual_display() as display:
        environment = os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "HOME": str(tmp_path)}
        app = App(command, command, tmp_path, environment, get_user_directory("log"))
        app.review_by_keyboard(write_sample("table", tmp_path))
