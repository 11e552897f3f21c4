import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from oddsift.errors import OddsiftError
from oddsift.project import check_target, export_ranking, save_project, write_atomically
from sample_projects import create_table_project

WRITES = [(save_project, "out.oddsift"), (export_ranking, "out.csv"), (export_ranking, "out.xlsx")]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "plates").mkdir()
    (tmp_path / "plates" / "a.csv").write_text("1,2")
    return tmp_path / "plates" / "a.csv"


@pytest.mark.parametrize("alias", [os.symlink, os.link])
def test_an_input_is_recognised_under_another_name(alias, data, tmp_path):
    alias(data, tmp_path / "other.csv")
    with pytest.raises(OddsiftError, match="“other.csv” cannot be written: it is part of the input"):
        check_target(tmp_path / "other.csv", [data])


def test_an_input_directory_keeps_its_files_but_takes_new_ones_and_reports(data):
    with pytest.raises(OddsiftError, match="part of the input"):
        check_target(data, [data.parent])
    for name in ("ranking.csv", "report.html", "report.html"):
        with write_atomically(data.with_name(name), [data.parent]) as temp_path:
            temp_path.write_text("written")
        assert data.with_name(name).read_text() == "written"


@pytest.mark.parametrize(
    ("name", "cause"), [("absent/r.csv", "does not exist"), ("plates", "is a folder"), ("x" * 300, "too long")]
)
def test_a_path_that_cannot_be_written_says_why(name, cause, data, tmp_path):
    with pytest.raises(OddsiftError, match=cause):
        check_target(tmp_path / name)


@pytest.mark.parametrize("name", ["loop.csv", "loop.csv/ranking.csv"])
def test_a_loop_of_links_is_refused(name, tmp_path):
    (tmp_path / "loop.csv").symlink_to(tmp_path / "back.csv")
    (tmp_path / "back.csv").symlink_to(tmp_path / "loop.csv")
    with pytest.raises(OddsiftError, match="could not be written: it is a link that leads back to itself"):
        check_target(tmp_path / name)


@contextmanager
def limit_file_size(size):
    """Limit the files that this process writes to `size` bytes, through RLIMIT_FSIZE."""
    resource = pytest.importorskip("resource")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(f"mount -t tmpfs -o size=8k tmpfs '{disk}'", shell=True, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.parametrize(("write", "name"), WRITES)
def test_a_write_that_the_system_truncates_leaves_the_earlier_file(write, name, tmp_path):
    project = create_table_project(tmp_path)
    (tmp_path / name).write_text("earlier")
    with pytest.raises(OddsiftError, match=f"“{name}” could not be written: File too large"), limit_file_size(1500):
        write(project, tmp_path / name)
    assert (tmp_path / name).read_text() == "earlier"
    assert {file.name for file in tmp_path.iterdir()} == {"table.csv", name}


@pytest.mark.parametrize(("write", "name"), WRITES)
def test_a_full_disk_leaves_the_earlier_file(write, name, small_disk, tmp_path):
    project = create_table_project(tmp_path, remark=[os.urandom(200).hex() for _ in range(30)])
    (small_disk / name).write_text("earlier")
    with pytest.raises(OddsiftError, match=f"“{name}” could not be written: No space left"):
        write(project, small_disk / name)
    assert {file.name: file.read_text() for file in small_disk.iterdir()} == {name: "earlier"}
