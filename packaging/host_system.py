"""What the launcher needs from the operating system: a supported platform, and on Linux some system packages."""

from __future__ import annotations

import os
import platform
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

# The platform tags of the wheels in uv.lock. PySide6's are the most demanding.
MIN_MACOS_VERSION = (14,)
MIN_GLIBC_VERSIONS = {"x86_64": (2, 34), "aarch64": (2, 39)}
MACOS_COMPATIBILITY_VERSION = "10.16"  # what macOS 11 and later report to a Python that was built for 10.x
SUPPORTED_PLATFORMS = (
    "Oddsift supports 64-bit Windows 10 and 11, macOS 14 or later on Apple silicon, "
    "and Linux with glibc 2.34 or later (2.39 on ARM64)."
)
SYSTEM_LIBRARIES_MODULE = Path(__file__).resolve().parents[1] / "gui" / "oddsift_gui" / "system_libraries.py"


def check_platform() -> None:
    """Exit if the locked libraries have no wheels for this platform."""
    if description := describe_unsupported_platform():
        sys.exit(f"Oddsift cannot run on {description}. {SUPPORTED_PLATFORMS}")


def describe_unsupported_platform() -> str:
    """Return "" if the platform is supported. Under emulation, the platform is the one that Python was built for."""
    machine = platform.machine().lower()
    if sys.maxsize < 2**32:
        return "a 32-bit Python. On a 64-bit system, install a 64-bit Python"
    if sys.platform == "win32":
        return "" if sysconfig.get_platform() == "win-amd64" else "Windows on ARM"
    if sys.platform == "darwin":
        if machine != "arm64":
            return "an Intel Mac. On Apple silicon, install a Python that is built for it"
        version = platform.mac_ver()[0]
        is_supported = version == MACOS_COMPATIBILITY_VERSION or parse_version(version) >= MIN_MACOS_VERSION
        return "" if is_supported else f"macOS {version}"
    if sys.platform != "linux" or machine not in MIN_GLIBC_VERSIONS:
        return f"{platform.system()} on {machine}"
    libc_name, version = platform.libc_ver()
    if libc_name != "glibc":
        return "a Linux without glibc, such as Alpine"
    return "" if parse_version(version) >= MIN_GLIBC_VERSIONS[machine] else f"a Linux with glibc {version}"


def parse_version(text: str) -> tuple[int, ...]:
    """Return the parts of the first dotted number in `text`, or () if it has none."""
    match = re.search(r"\d+(\.\d+)*", text)
    return tuple(map(int, match[0].split("."))) if match else ()


def install_qt_libraries() -> None:
    """Install the system libraries that Qt lacks, or print the command that does. A scan can run without most."""
    system_libraries = runpy.run_path(str(SYSTEM_LIBRARIES_MODULE))
    missing_libraries = system_libraries["find_missing_libraries"]()
    if missing_libraries and (command := system_libraries["build_install_command"](missing_libraries)):
        run_package_manager(command)
    if message := system_libraries["describe_missing_libraries"]():
        print_status(message)


def run_package_manager(command: list[str]) -> None:
    """Run `command` as root, or do nothing if the user cannot. The caller checks whether the packages are there."""
    prefix = ["sudo"] if os.geteuid() else []
    if prefix and not can_use_sudo():
        return
    print_status(f"Oddsift needs some system packages: {shlex.join(prefix + command)}")
    if command[0] == "apt-get":
        subprocess.call([*prefix, "apt-get", "update", "-qq"], stdout=sys.stderr)
    subprocess.call(prefix + command, stdout=sys.stderr)


def can_use_sudo() -> bool:
    """On a terminal sudo can ask for the password; elsewhere it must need none."""
    if not shutil.which("sudo"):
        return False
    return sys.stdin.isatty() or subprocess.call(["sudo", "-n", "true"], stderr=subprocess.DEVNULL) == 0


def print_status(message: str) -> None:
    """Print to standard error, since standard output belongs to the command that the user runs."""
    print(message, file=sys.stderr, flush=True)
