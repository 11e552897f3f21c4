import os
from pathlib import Path

import pytest

import oddsift_gui  # noqa: F401 - sets Qt up as the app does, before pytest-qt loads it

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def private_user_folders(tmp_path_factory, monkeypatch):
    """Tests never see or change the user's settings, caches or installed model."""
    monkeypatch.setenv("ODDSIFT_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("ODDSIFT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets may not be redistributed; set ODDSIFT_TEST_DATA to their folder")
    return folder
