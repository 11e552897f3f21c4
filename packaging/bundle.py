"""Builds the self-contained app for this system, in dist/. Run it as `python3 packaging/launch.py --bundle`."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import torch
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import licences
from oddsift import __version__, image_model
from oddsift.progress import ignore_progress

ROOT = Path(__file__).resolve().parents[1]
PACKAGING_DIRECTORY = ROOT / "packaging"
BUILD_DIRECTORY = ROOT / "build"
DIST_DIRECTORY = ROOT / "dist"
STAGING_DIRECTORY = BUILD_DIRECTORY / "staged"
APP_DIRECTORY = DIST_DIRECTORY / "Oddsift"
ICON_PATH = ROOT / "resources" / "oddsift_resources" / "icon.svg"
MAX_UNPACKED_BYTES = 1_200_000_000  # with a CPU build of torch


def main() -> None:
    stage_resources()
    if sys.platform == "linux":
        prefer_interpreter_libraries()
    run_command(
        sys.executable, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", PACKAGING_DIRECTORY / "oddsift.spec"
    )
    name = f"Oddsift-{__version__}-{platform.system().lower()}-{platform.machine().lower()}"
    package = {"linux": build_linux_archive, "win32": build_windows_installer, "darwin": build_macos_disk_image}[
        sys.platform
    ](name)
    size = sum(file.lstat().st_size for file in APP_DIRECTORY.rglob("*") if not file.is_dir())
    print(f"{package}: {package.stat().st_size / 1e6:.0f} MB, {size / 1e6:.0f} MB unpacked")
    if torch.version.cuda:
        print("This app holds torch's CUDA build, so its size was not checked. Build a release with the CPU build.")
    elif size > MAX_UNPACKED_BYTES:
        sys.exit(f"The app exceeds {MAX_UNPACKED_BYTES / 1e9} GB. Trim it in oddsift.spec.")


def stage_resources() -> None:
    """Gather the image model, which is downloaded once into build/, the licences and the icon."""
    shutil.rmtree(STAGING_DIRECTORY, ignore_errors=True)
    os.environ["ODDSIFT_HOME"] = str(BUILD_DIRECTORY / "home")
    shutil.copytree(
        image_model.find_model_directory() or image_model.install(ignore_progress), STAGING_DIRECTORY / "image_model"
    )
    licences.collect_licences(STAGING_DIRECTORY / "licences")
    icon = QImageReader(str(ICON_PATH))
    icon.setScaledSize(QSize(1024, 1024))
    if not icon.read().save(str(STAGING_DIRECTORY / "icon.png")):
        sys.exit(f"The icon could not be drawn: {icon.errorString()}")


def prefer_interpreter_libraries() -> None:
    """Make PyInstaller, which keeps one library of each name, take the copy that Python brings, if there is one.

    Otherwise Qt's fontconfig can bring in the system's older libexpat, with which pyexpat does not load.
    """
    directories = [str(Path(sys.base_prefix, "lib")), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, directories))


def build_linux_archive(name: str) -> Path:
    internal_directory = APP_DIRECTORY / "_internal"
    remove_unused_libraries(internal_directory)
    # Stripping can break the libraries that a wheel carries in a ".libs" directory, whose paths were rewritten.
    libraries = [file for file in list_shared_libraries(internal_directory) if not file.parent.name.endswith(".libs")]
    run_command("strip", "--strip-unneeded", *(file for file in libraries if not file.name.startswith("libgomp")))
    licences.collect_system_licences(internal_directory / "licences", internal_directory)
    shutil.copytree(PACKAGING_DIRECTORY / "linux", APP_DIRECTORY, dirs_exist_ok=True)
    shutil.copy(ICON_PATH, APP_DIRECTORY / "oddsift.svg")
    archive = DIST_DIRECTORY / f"{name}.tar.gz"
    run_command(
        "tar",
        "--create",
        "--gzip",
        "--owner=0",
        "--group=0",
        "--mode=a+rX",
        "-f",
        archive,
        "-C",
        DIST_DIRECTORY,
        APP_DIRECTORY.name,
    )
    return archive


def list_shared_libraries(directory: Path) -> list[Path]:
    return [file for file in directory.rglob("*") if ".so" in file.suffixes and not file.is_symlink()]


def remove_unused_libraries(internal_directory: Path) -> None:
    """PyInstaller keeps the libraries of the modules and plug-ins that oddsift.spec then excludes."""
    files = list_shared_libraries(internal_directory)
    optional = {
        file.name: file for file in files if file.parent == internal_directory or file.parent.name.endswith(".libs")
    }
    optional |= {file.name: file for file in files if file.match("Qt/lib/*")}
    # Python itself and its compiled modules are loaded by name, and no other library need list them.
    needed = [
        file for file in files if file.name not in optional or re.search(r"^libpython|\.(cpython|abi3)", file.name)
    ]
    for file in needed:
        headers = subprocess.run(["objdump", "-p", file], capture_output=True, text=True, check=False).stdout
        needed += [optional.pop(name) for name in re.findall(r"NEEDED\s+(\S+)", headers) if name in optional]
    for file in set(optional.values()) - set(needed):
        file.unlink()
    for link in internal_directory.rglob("*"):
        if link.is_symlink() and not link.exists():
            link.unlink()


def build_windows_installer(name: str) -> Path:
    compiler = shutil.which("iscc") or Path(os.environ["PROGRAMFILES(X86)"], "Inno Setup 6", "ISCC.exe")
    if not Path(compiler).exists():
        sys.exit(f"The app is in {APP_DIRECTORY}. To make its installer too, install Inno Setup 6.")
    run_command(
        compiler,
        "/Q",
        f"/DVersion={__version__}",
        f"/O{DIST_DIRECTORY}",
        f"/F{name}-setup",
        PACKAGING_DIRECTORY / "windows" / "installer.iss",
    )
    return DIST_DIRECTORY / f"{name}-setup.exe"


def build_macos_disk_image(name: str) -> Path:
    directory, image = STAGING_DIRECTORY / "disk", DIST_DIRECTORY / f"{name}.dmg"
    run_command("ditto", DIST_DIRECTORY / "Oddsift.app", directory / "Oddsift.app")
    (directory / "Applications").symlink_to("/Applications")
    run_command("hdiutil", "create", "-volname", "Oddsift", "-srcfolder", directory, "-format", "UDZO", "-ov", image)
    return image


def run_command(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
