"""File access: listing directories, reading bytes and text, and hashing."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_parser_errors

_IGNORED_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "$recycle.bin", "system volume information"}
OUTPUT_SUFFIXES = (".oddsift", ".pdf", ".html", ".svg")  # people save these beside their data
_DECOMPRESSION_CHUNK_BYTES = 1 << 24
_HASH_CHUNK_BYTES = 1 << 20
_COMPRESSIONS: dict[str, tuple[re.Pattern[bytes], Callable[..., Any]]] = {
    "gzip": (re.compile(rb"\x1f\x8b"), gzip.open),
    "bzip2": (re.compile(rb"BZh\d1AY&SY"), bz2.open),
    "xz": (re.compile(rb"\xfd7zXZ"), lzma.open),
}
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252", "utf_16_le": "UTF-16LE"}


def list_files(paths: Sequence[Path], progress: Progress = ignore_progress) -> tuple[dict[str, Path], list[str]]:
    """Return the files by name relative to their common directory, in natural order, and unreadable directories."""
    file_paths: list[Path] = []
    unreadable_directories: list[str] = []
    for path in paths:
        if not stat.S_ISDIR(path.stat().st_mode):
            file_paths.append(path)
            continue
        os.scandir(path).close()  # a directory that the user gave must be readable
        for directory, subdirectories, files in os.walk(
            path, onerror=lambda error: unreadable_directories.append(Path(error.filename).name)
        ):
            progress("Listing files")
            parent = Path(directory)
            limits.FOLDER_DEPTH.check(len(parent.parts) - len(path.parts))
            subdirectories[:] = [name for name in subdirectories if not _is_ignored(name)]
            file_paths += [parent / name for name in files if not _is_ignored(name)]
            limits.FILES.check(len(file_paths))
    root_depth = len(_find_common_directory(paths))
    paths_by_name: dict[str, Path] = {}
    for path in dict.fromkeys(file_paths):
        name = normalize_unicode(sanitize_name("/".join(path.parts[root_depth:])))
        while name in paths_by_name:  # two names that differ only in how they are stored
            name += "′"
        paths_by_name[name] = path
    return {
        name: paths_by_name[name] for name in sorted(paths_by_name, key=get_natural_sort_key)
    }, unreadable_directories


def _find_common_directory(paths: Sequence[Path]) -> Sequence[str]:
    return os.path.commonprefix([(path if path.is_dir() else path.parent).parts for path in paths])


def _is_ignored(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _IGNORED_NAMES


def sanitize_name(name: str) -> str:
    """Return the file name `name` with undecodable bytes replaced."""
    return name.encode(errors="replace").decode()


def normalize_unicode(name: str) -> str:
    """Return `name` in NFC, as it is typed. macOS stores é in file names as a letter and a combining accent."""
    return unicodedata.normalize("NFC", name)


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a sort key that orders img2 before img10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name.casefold()))], name


def get_suffix(path: Path) -> str:
    return os.path.splitext(path.name.lower().removesuffix(".gz"))[1]  # noqa: PTH122 (a Path is slow, for each file)


def check_file(path: Path) -> int:
    """Return the size of `path` in bytes. Raises OddsiftError unless it is a non-empty regular file."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OddsiftError("It is not an ordinary file. Save the data to a file first.")
    if not status.st_size:
        raise OddsiftError("It is empty.")
    return status.st_size


def check_size(path: Path) -> int:
    """Return the size of `path` in bytes. Raises OddsiftError if it cannot be read into memory."""
    size = check_file(path)
    limits.FILE_BYTES.check(size)
    limits.check_memory(2 * size)
    return size


def read_bytes(path: Path, context: ReadContext, format_description: str = "") -> bytes:
    """Return the decompressed content of `path`. `format_description` names a format that is always compressed."""
    check_size(path)
    data = path.read_bytes()
    compression = next((name for name, (signature, _) in _COMPRESSIONS.items() if signature.match(data)), None)
    if compression is None:
        return data
    decompressed = io.BytesIO()
    with (
        translate_parser_errors(format_description or f"packed with {compression}"),
        _COMPRESSIONS[compression][1](io.BytesIO(data)) as stream,
    ):
        while chunk := stream.read(_DECOMPRESSION_CHUNK_BYTES):
            context.progress("Unpacking")
            decompressed.write(chunk)
            limits.UNPACKED_BYTES.check(decompressed.tell())
            limits.check_memory(decompressed.tell())
    return decompressed.getvalue()


def check_archive(data: bytes) -> list[str]:
    """Return the entry names of the zip archive `data`. Raises TooLargeError if it is too large to extract."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        limits.UNPACKED_BYTES.check(size)
        limits.check_memory(2 * size)
        return archive.namelist()


def to_utf8(data: bytes, context: ReadContext) -> bytes:
    """Return `data` as UTF-8, without a byte order mark or null characters."""
    encoding = context.options.get("encoding")
    if not encoding and data.isascii() and b"\0" not in data:  # nothing to decode, which spares a large file two copies
        return data
    encoding = encoding or _detect_encoding(data)
    try:
        text = data.decode(encoding)
    except (LookupError, ValueError) as error:
        raise OddsiftError(f"It cannot be read in the encoding “{encoding}”. Choose another.") from error
    context.trace.used["encoding"] = encoding
    context.note(f"The text is encoded as {encoding}.")
    if "\0" in text:  # some instruments pad their fields so
        context.note("Null characters in the text were ignored.", text.rstrip().endswith("\0"))
    return text.removeprefix("\ufeff").replace("\0", "").encode(errors="replace")


def _detect_encoding(data: bytes) -> str:
    """Return a value of _ENCODINGS.

    Valid UTF-8 is not left to charset-normalizer, which ranks Windows-1252 higher for some short texts with a `±`
    or a `Δ`. UTF-16 without a byte order mark can be valid UTF-8 too, but its second byte is null.
    """
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode()[:2]:
            return "UTF-8"
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=1.0).best()
    if match is None:
        raise OddsiftError(
            "It is not text, nor any other format that Oddsift reads. Export the data as CSV or as a workbook, "
            "or name its encoding if it is text."
        )
    return _ENCODINGS[match.encoding]


def read_text(path: Path, context: ReadContext) -> str:
    """Return the decoded text of `path`, with line endings normalised to line feeds."""
    return to_utf8(read_bytes(path, context), context).decode().replace("\r\n", "\n").replace("\r", "\n")


def fingerprint(paths: Sequence[str | Path], progress: Progress = ignore_progress) -> str:
    """Return the SHA-256 of one file or, for a directory or several files, of the list of their hashes and names."""
    given = [Path(path).absolute() for path in paths]
    if len(given) == 1 and not given[0].is_dir():
        return _hash_file(given[0], progress)
    combined_hash = hashlib.sha256()
    files = {name: path for name, path in list_files(given)[0].items() if get_suffix(path) not in OUTPUT_SUFFIXES}
    for index, (name, path) in enumerate(files.items()):
        progress("Taking a fingerprint", index / len(files))
        digest = ""
        with suppress(OSError):  # a file that cannot be read counts by its name
            digest = _hash_file(path, progress) if path.is_file() else ""
        combined_hash.update(f"{digest}  {name}\n".encode())
    return combined_hash.hexdigest()


def _hash_file(path: Path, progress: Progress) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as stream:
        while chunk := stream.read(_HASH_CHUNK_BYTES):
            digest.update(chunk)
            if len(chunk) == _HASH_CHUNK_BYTES:
                progress("Taking a fingerprint")
    return digest.hexdigest()
