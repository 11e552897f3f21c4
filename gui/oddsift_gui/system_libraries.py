"""The libraries that Qt needs from a Linux system, and the command that installs them.

The launcher runs this file too, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import ctypes
import shlex
import shutil
import sys

# Each library's package on Debian and Ubuntu.
PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}


def find_missing_libraries() -> list[str]:
    return [library for library in PACKAGES if not _can_load(library)] if sys.platform == "linux" else []


def build_install_command(libraries: list[str]) -> list[str]:
    """Return the command that installs `libraries` as root, or [] if the package manager is unknown."""
    if shutil.which("apt-get"):
        return ["apt-get", "install", "-y", *(PACKAGES[library] for library in libraries)]
    for manager in ("dnf", "zypper"):
        if shutil.which(manager):
            return [manager, "install", "-y", *(f"{library}()(64bit)" for library in libraries)]
    return []


def describe_missing_libraries() -> str:
    """Return a message with the missing libraries and their install command, or "" if none is missing."""
    libraries = find_missing_libraries()
    if not libraries:
        return ""
    command = build_install_command(libraries)
    instructions = (
        f"Install them with:\n\n    sudo {shlex.join(command)}" if command else "Install them from your distribution."
    )
    return f"These system libraries are missing: {', '.join(libraries)}. {instructions}"


def _can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
