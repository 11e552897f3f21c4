"""A package index on loopback, with tiny distributions that the test makes."""

import io
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
# A build backend that copies the one wheel beside it, and records that it ran.
BACKEND = """
import os, pathlib, shutil

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    (wheel,) = pathlib.Path().glob("*.whl")
    with open(os.environ["BUILD_LOG"], "a") as log:
        print(wheel.name.split("-")[0], file=log)
    return pathlib.Path(shutil.copy(wheel, wheel_directory)).name

build_editable = build_wheel
"""


def format_metadata(name: str, version: str, requirements: Sequence[str] = ()) -> str:
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    return "\n".join([*lines, *(f"Requires-Dist: {requirement}" for requirement in requirements), ""])


def write_wheel(directory: Path, name: str, version: str, requirements: Sequence[str] = (), script: str = "") -> Path:
    """Write a wheel that holds only metadata and, if `script` is given, an executable called `name`."""
    stem = f"{name.replace('-', '_')}-{version}"
    files = {
        f"{stem}.dist-info/METADATA": format_metadata(name, version, requirements),
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if script:
        files[f"{stem}.data/scripts/{name}"] = script
    record_name = f"{stem}.dist-info/RECORD"
    files[record_name] = "".join(f"{file_name},,\n" for file_name in [*files, record_name])
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file_name, content in files.items():
            member = zipfile.ZipInfo(file_name)
            member.external_attr = 0o100755 << 16
            archive.writestr(member, content)
    return path


def write_sdist(directory: Path, name: str, version: str) -> None:
    wheel = write_wheel(directory, name, version)
    files = {
        wheel.name: wheel.read_bytes(),
        "PKG-INFO": format_metadata(name, version).encode(),
        "pyproject.toml": BUILD_SYSTEM.encode(),
        "backend.py": BACKEND.encode(),
    }
    wheel.unlink()
    with tarfile.open(directory / f"{name}-{version}.tar.gz", "w:gz") as archive:
        for file_name, content in files.items():
            member = tarfile.TarInfo(f"{name}-{version}/{file_name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


@contextmanager
def serve_directory(directory: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the URL of `directory`, whose listings are valid index pages, and the list of requested paths."""
    requested_paths: list[str] = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            requested_paths.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as server:
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requested_paths
        finally:
            server.shutdown()
