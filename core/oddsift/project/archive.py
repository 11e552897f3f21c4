"""The container of a project: a zip of JSON, JSON lines and .npy arrays."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np
import pandas as pd

from oddsift.parallel import create_chunk_slices
from oddsift.progress import Progress

# Small enough that encoding one line never blocks the GUI thread.
TEXTS_PER_LINE = 10_000


class ArchiveWriter:
    def __init__(self, archive: zipfile.ZipFile, progress: Progress) -> None:
        self._archive = archive
        self._progress = progress
        self._members_by_id: dict[int, tuple[object, str]] = {}  # by id(); the reference prevents reuse of the id

    def allocate_name(self, directory: str, suffix: str) -> str:
        return f"{directory}/{len(self._archive.filelist)}{suffix}"

    def write_json(self, name: str, value: Any) -> str:
        with self._open(name) as member:
            member.write(json.dumps(value, default=_to_json_value).encode())
        return name

    def write_once(self, value: object, write: Callable[[], str]) -> str:
        """Return the name of the member that holds `value`, calling `write` only once per object identity."""
        if id(value) not in self._members_by_id:
            self._members_by_id[id(value)] = value, write()
        return self._members_by_id[id(value)][1]

    def write_array(self, array: np.ndarray) -> str:
        return self.write_once(array, lambda: self._write_npy(np.asarray(array)))

    def _write_npy(self, array: np.ndarray) -> str:
        name = self.allocate_name("arrays", ".npy")
        # Measured floats hardly shrink, and deflating them would take most of a save's time.
        with self._open(name, deflate=array.dtype.kind != "f") as member:
            np.lib.format.write_array(member, array, allow_pickle=False)
        return name

    def write_arrays(self, arrays: Mapping[str, np.ndarray]) -> dict[str, str]:
        return {key: self.write_array(array) for key, array in arrays.items()}

    def write_texts(self, texts: pd.Index) -> str:
        name = self.allocate_name("texts", ".jsonl")
        with self._open(name) as member:
            for chunk in create_chunk_slices(len(texts), TEXTS_PER_LINE):
                self._progress("Saving the project")
                line = texts[chunk].astype("str").to_numpy(object, na_value=None).tolist()
                member.write(json.dumps(line).encode() + b"\n")
        return name

    def _open(self, name: str, deflate: bool = True) -> IO[bytes]:
        self._progress("Saving the project")
        self._archive.compression = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
        return self._archive.open(name, "w", force_zip64=True)


class ArchiveReader:
    def __init__(self, archive: zipfile.ZipFile, progress: Progress) -> None:
        self._archive = archive
        self._progress = progress
        self._cache: dict[str, Any] = {}

    def read_json(self, name: str) -> Any:
        with self._open(name) as member:
            return json.load(member)

    def read_once[Value](self, name: str, load: Callable[[], Value]) -> Value:
        if name not in self._cache:
            self._cache[name] = load()
        return self._cache[name]

    def read_array(self, name: str) -> np.ndarray:
        return self.read_once(name, lambda: self._read_npy(name))

    def read_arrays(self, names: Mapping[str, str]) -> dict[str, np.ndarray]:
        return {key: self.read_array(name) for key, name in names.items()}

    def _read_npy(self, name: str) -> np.ndarray:
        with self._open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # the checksum is only checked at a member's end
                raise ValueError(f"{name} is longer than its header says")
        return array

    def read_texts(self, name: str) -> pd.Index:
        return pd.Index([], dtype="str").append(list(self._read_lines(name)))

    def _read_lines(self, name: str) -> Iterator[pd.Index]:
        with io.TextIOWrapper(self._open(name), encoding="utf-8") as member:
            for line in member:
                self._progress("Opening the project")
                yield pd.Index(json.loads(line), dtype="str")

    def _open(self, name: str) -> IO[bytes]:
        self._progress("Opening the project")
        return self._archive.open(name)


def _to_json_value(value: Any) -> Any:
    """Convert numpy scalars, and the paths in reading options, to JSON values."""
    return value.item() if isinstance(value, np.generic) else str(value)
