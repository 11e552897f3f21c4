"""Imports torch without blocking other threads."""

import ctypes
import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


@cache
def load_torch() -> None:
    """Import torch. Python holds the GIL while it links an extension, so on Linux ctypes loads the library first."""
    if sys.platform == "linux" and (spec := find_spec("torch")) and spec.origin:
        library = Path(spec.origin).with_name("lib") / "libtorch_cpu.so"
        ctypes.CDLL(None).dlopen(os.fsencode(library), os.RTLD_NOW)  # if this fails, the import says why
    import_module("torch")
