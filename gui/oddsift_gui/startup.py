"""The entry point. It imports only the standard library, so that it can report missing dependencies."""

import contextlib
import gc
import io
import os
import sys
import traceback
from importlib import resources
from pathlib import Path

from oddsift_gui.start_failures import describe_import_error, exit_with_error

# At a threshold of 700, garbage collection over the libraries' objects takes a tenth of the start-up time.
GC_THRESHOLD = 50_000
SCAN_GC_THRESHOLD = 500_000  # a scan is short-lived, and has no window to keep responsive


def main() -> None:
    is_scan = sys.argv[1:2] == ["scan"]
    gc.set_threshold(SCAN_GC_THRESHOLD if is_scan else GC_THRESHOLD)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # avoids starting threads that the BLAS limit leaves idle
    if sys.platform == "linux":
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # reuses what numpy has freed
    _prepare_streams()
    _hide_bundled_libraries()
    try:
        from oddsift_gui.cli.arguments import commands

        _use_bundled_image_model()
        commands(prog_name="oddsift")
    except ImportError as error:
        _write_startup_log(traceback.format_exc())
        exit_with_error(describe_import_error(error))
    finally:
        gc.freeze()  # skips the final collection over the large libraries' objects


def _write_startup_log(details: str) -> None:
    with contextlib.suppress(ImportError, OSError):
        from oddsift.folders import get_user_directory

        get_user_directory("log").mkdir(parents=True, exist_ok=True)
        (get_user_directory("log") / "start-up.log").write_text(details, encoding="utf-8")


def _prepare_streams() -> None:
    """Replace the missing streams of a windowed app, and tolerate characters that the console cannot encode."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, io.StringIO())  # not os.devnull, which Windows takes for a terminal
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _hide_bundled_libraries() -> None:
    """Programs that a Linux bundle starts, such as a PDF viewer, must load the system's libraries and not ours."""
    if getattr(sys, "frozen", False):
        os.environ.pop("LD_LIBRARY_PATH", None)
        if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = original


def _use_bundled_image_model() -> None:
    model_directory = Path(str(resources.files("oddsift_resources") / "image_model"))
    if model_directory.is_dir():
        from oddsift.image_model import register_bundled_model

        register_bundled_model(model_directory)
