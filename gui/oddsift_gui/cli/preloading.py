"""Preloads the libraries of a scan. Imports take up to half of its run time."""

import sys
from importlib import import_module
from threading import Thread

from oddsift.detectors import METHODS
from oddsift.parallel import limit_blas_threads
from oddsift.torch_library import load_torch

SWITCH_INTERVAL_SECONDS = 0.001  # the shortest wait that Windows supports
# Loading torch blocks the dynamic linker, so these are imported first. The rest of the engine is pure Python.
COMPILED_LIBRARIES = ("pandas", "scipy.special")


def preload_libraries(method: str) -> None:
    if method not in METHODS or not METHODS[method].trains:
        return
    for library in COMPILED_LIBRARIES:
        import_module(library)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)  # lets the reader threads acquire the GIL
    with limit_blas_threads():  # its first use enumerates the loaded shared libraries
        Thread(target=load_torch).start()
