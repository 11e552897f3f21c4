"""Locates and installs the pretrained image model. This is the only code that uses the network."""

import hashlib
import json
import shutil
from pathlib import Path

from oddsift.atomic import replace_atomically
from oddsift.errors import OddsiftError
from oddsift.folders import get_user_directory
from oddsift.progress import Progress, ignore_progress

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
SHA256 = {
    CONFIG: "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
    WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
}
STAGE = "Installing the image model"
_bundled_directories: list[Path] = []


def register_bundled_model(directory: Path) -> None:
    """Register the copy in `directory`, which ships with the app."""
    _bundled_directories[:] = [directory]


def find_model_directory() -> Path | None:
    directories = (_get_install_directory(), *_bundled_directories)
    return next(
        (directory for directory in directories if (directory / CONFIG).is_file() and (directory / WEIGHTS).is_file()),
        None,
    )


def install(progress: Progress = ignore_progress, folder: Path | None = None) -> Path:
    """Copy the model from `folder` or, without one, download it (88 MB). A failure changes no file."""
    target = _get_install_directory()
    try:
        target.mkdir(parents=True, exist_ok=True)
        with replace_atomically(target / CONFIG) as config, replace_atomically(target / WEIGHTS) as weights:
            for name, temporary_path in ((CONFIG, config), (WEIGHTS, weights)):
                progress(STAGE, 0.0)
                if folder:
                    shutil.copyfile(folder / name, temporary_path)
                else:
                    _download_file(name, temporary_path, progress)
            _validate_model(config, weights, folder.name if folder else "The download")
    except OSError as error:
        cause = f"{Path(error.filename).name}: {error.strerror}" if error.filename else str(error)
        raise OddsiftError(
            f"The image model could not be installed ({cause}). "
            f"Check the connection, or choose a folder that holds {CONFIG} and {WEIGHTS} of {REPOSITORY}."
        ) from error
    return target


def _get_install_directory() -> Path:
    return get_user_directory("data") / "image_model"


def _download_file(name: str, temporary_path: Path, progress: Progress) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    url, digest = f"https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{name}", hashlib.sha256()
    try:
        with urlopen(url, timeout=60) as response, temporary_path.open("wb") as file:
            size = int(response.headers.get("content-length", 0))
            while chunk := response.read(1 << 16):
                file.write(chunk)
                digest.update(chunk)
                progress(STAGE, min(1, file.tell() / size) if size else None)
        is_truncated = temporary_path.stat().st_size < size
    except HTTPException:
        is_truncated = True
    if is_truncated:
        raise OddsiftError(
            f"The download broke off, so it is not a whole copy of {REPOSITORY}. Nothing was installed. "
            "Check the connection and try again."
        )
    if digest.hexdigest() != SHA256[name]:
        raise OddsiftError(
            f"The downloaded {name} is not the published file: its checksum differs. Nothing was installed. "
            "Try again on another network, or install the model from a folder."
        )


def _validate_model(config: Path, weights: Path, origin: str) -> None:
    from safetensors import SafetensorError, safe_open

    try:
        model_config = json.loads(config.read_bytes())
        with safe_open(weights, "numpy") as tensors:
            shape = tensors.get_slice("embeddings.patch_embeddings.projection.weight").get_shape()
        is_valid = model_config["model_type"] == "dinov2" and shape == [384, 3, 14, 14]
    except ValueError, KeyError, TypeError, SafetensorError:
        is_valid = False
    if not is_valid:
        raise OddsiftError(f"{origin} does not hold a whole copy of {REPOSITORY}. Nothing was installed.")
