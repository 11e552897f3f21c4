"""Collects the licences of everything in a bundle."""

import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

LICENCE_FILE_PATTERN = re.compile(r"(^|/)(licen[cs]es/|(licen[cs]e|copying|notice)[^/]*$)", re.IGNORECASE)
PREFACE = """\
Oddsift is under the MIT licence, in oddsift/. It comes with the works below; each folder here holds one's licence.

Qt and PySide6 are used under the GNU LGPL, version 3, whose text is in qt/. They are separate libraries in this app,
which you may replace. Their source is at https://code.qt.io.

OMNIC files are read by spectrochempy-omnic, by Arnaud Travert and Christian Fernandez, under the CeCILL-B licence.

The image model, DINOv2 ViT-S/14 (facebook/dinov2-small), is by Meta Platforms, Inc., under the Apache License 2.0,
whose text is in safetensors/.

"""


def collect_licences(output_directory: Path) -> None:
    shutil.copytree(Path(__file__).with_name("qt-licences"), output_directory / "qt")
    lines = []
    for name, distribution in sorted(_resolve_dependencies().items()):
        declared = (
            distribution.metadata.get("License-Expression") or distribution.metadata.get("License") or "see folder"
        )
        lines.append(f"{name} {distribution.version}: {declared.splitlines()[0][:100]}\n")
        for file in distribution.files or ():
            if LICENCE_FILE_PATTERN.search(file.as_posix()) and file.suffix not in (".py", ".pyc"):
                _copy_if_exists(
                    Path(str(file.locate())), output_directory / name / "-".join(file.parts[1:][-3:] or file.parts)
                )
    for python_directory in (sysconfig.get_path("stdlib"), sys.base_prefix):
        _copy_if_exists(Path(python_directory, "LICENSE.txt"), output_directory / "python" / "LICENSE.txt")
    (output_directory / "README.txt").write_text(PREFACE + "".join(lines), encoding="utf-8")


def collect_system_licences(output_directory: Path, library_directory: Path) -> None:
    """PyInstaller copies libraries from the Linux system that it runs on. Debian and Ubuntu keep their licences."""
    if not shutil.which("dpkg"):
        print("The system libraries' licences were not gathered. Build a release on Debian or Ubuntu.", file=sys.stderr)
        return
    patterns = [f"*/{file.name}" for file in library_directory.glob("*.so*") if not file.is_symlink()]
    owners = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True, check=False).stdout
    for package in {line.split(":")[0] for line in owners.splitlines()}:
        _copy_if_exists(Path("/usr/share/doc", package, "copyright"), output_directory / "system" / f"{package}.txt")
    shutil.copytree("/usr/share/common-licenses", output_directory / "system" / "common-licenses", dirs_exist_ok=True)


def _resolve_dependencies() -> dict[str, metadata.Distribution]:
    distributions: dict[str, metadata.Distribution] = {}
    names = ["oddsift"]
    for name in names:
        distribution = metadata.distribution(name)
        if distributions.setdefault(distribution.name, distribution) is distribution:
            required = map(Requirement, distribution.requires or ())
            names += [
                requirement.name
                for requirement in required
                if not requirement.marker or requirement.marker.evaluate({"extra": ""})
            ]
    return distributions


def _copy_if_exists(source: Path, target: Path) -> None:
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
