"""Reads a directory, or several files, as one set of items. Each file is used or logged as skipped."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oddsift.data import Note
from oddsift.errors import AmbiguousError, OddsiftError
from oddsift.parallel import map_in_threads
from oddsift.readers.context import ReadContext, ReadTrace, format_quoted_list, translate_system_errors
from oddsift.readers.file_items import interpret_file, load_file
from oddsift.readers.formats import TU_COLLECTION, Format, detect_format
from oddsift.readers.grid.cells import sample_evenly
from oddsift.readers.layouts import get_layout_module
from oddsift.readers.layouts.items import Items
from oddsift.readers.limits import TooLargeError, check_memory
from oddsift.readers.options import KINDS
from oddsift.readers.sources import OUTPUT_SUFFIXES, get_suffix, list_files
from oddsift.readers.twins import TemplateParser
from oddsift.wording import format_count

_DOCUMENT = re.compile(r"(.*/)?((readme|licen[cs]e|source|citation|changelog)(\.txt)?|.*\.(md|rst|py|r|m|log))", re.I)
_VOTE_FILE_COUNT = 9  # files that are read to detect the kind
_MAX_VOTE_BYTES = 5_000_000  # their total size
_THREADING_THRESHOLD_BYTES = 200_000  # parsing a smaller file holds the GIL, so threads only slow it down
_TEMPLATE_FILE_COUNT_THRESHOLD = 20  # up to this many files are each parsed in full


@dataclass(frozen=True)
class FileResult:
    context: ReadContext
    kind: str = ""
    parts: Any = None
    error: OddsiftError | None = None


def read_directory(paths: list[Path], context: ReadContext) -> Items:
    files, unreadable_directories = list_files(paths, context.progress)
    for name in unreadable_directories:
        context.skip(name, "this folder may not be read")
    if not files:
        raise OddsiftError("It holds no files.")
    formats = {name: detect_format(path) for name, path in files.items()}
    files = _select_data_files(files, formats, context)
    context.file_count = len(files)
    kind = context.options.get("kind") or _detect_majority_kind(files, formats, context)
    context.trace.used["kind"] = kind
    results = _read_files(_select_compatible_files(files, formats, kind, context), kind, context)
    parts_by_name = {name: result.parts for name, result in results.items() if not result.error}
    _trace_first_file(results, context)
    if not parts_by_name:
        name, result = next(iter(results.items()))
        raise _prefix_error(name, result.error, f"None of its files can be read as {KINDS[kind].lower()}. ")
    _merge_import_logs(results, context)
    skipped_count = len(context.skipped)
    items = get_layout_module(kind).assemble_items(parts_by_name, context)
    if context.skipped:
        is_data_lost = len(parts_by_name) < len(results) or len(context.skipped) > skipped_count
        names = [entry.name for entry in context.skipped]
        context.note(
            f"Skipped: {format_count(len(names), 'file or part', 'files or parts')} ({format_quoted_list(names, 4)}).",
            is_data_lost,
        )
    return items


def _select_data_files(files: dict[str, Path], formats: dict[str, Format], context: ReadContext) -> dict[str, Path]:
    """Return `files` without documents, the annotation table, and the companion files of a TU collection."""
    stems = tuple(name.removesuffix("A.txt") for name in files if formats[name] is TU_COLLECTION)
    annotations = Path(context.options.get("annotations", "")).absolute()
    data_files = {}
    for name, path in files.items():
        if _DOCUMENT.fullmatch(name) or get_suffix(path) in OUTPUT_SUFFIXES:
            context.skip(name, "it is a document, and not data")
        elif path != annotations and (not name.startswith(stems) or formats[name] is TU_COLLECTION):
            data_files[name] = path
    if not data_files:
        raise OddsiftError("It holds only documents, and no data.")
    return data_files


def _detect_majority_kind(files: dict[str, Path], formats: dict[str, Format], context: ReadContext) -> str:
    """Return the kind of most `files`. Where the format does not determine it, a sample of the files is read."""
    kinds = {name: formats[name].kind for name in files}
    votes = Counter[str]()
    for name, kind in kinds.items():
        if kind:
            votes[kind] += len(files) if formats[name] is TU_COLLECTION else 1
    unknown = [name for name, kind in kinds.items() if kind is None]
    if len(unknown) > max(votes.values(), default=0):
        sampled_names = [unknown[index] for index in sample_evenly(len(unknown), _VOTE_FILE_COUNT)]
        # Large files are slow to read, and three of them suffice.
        sampled_names = (
            sampled_names
            if sum(_get_file_size(files[name]) for name in sampled_names) < _MAX_VOTE_BYTES
            else sampled_names[::3]
        )
        for name in sampled_names:
            if kind := _read_file(files[name], None, context).kind:
                votes[kind] += len(unknown) // len(sampled_names)
    kind = votes.most_common(1)[0][0] if votes else "table"
    context.note(f"The kind of data was recognised as: {KINDS[kind].lower()}.")
    return kind


def _get_file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # reading the file reports the cause
        return 0


def _select_compatible_files(
    files: dict[str, Path], formats: dict[str, Format], kind: str, context: ReadContext
) -> dict[str, Path]:
    """Return the `files` whose format allows `kind`. If most have a format specific to it, tables are skipped."""
    kinds = {name: formats[name].kind for name in files}
    counts = Counter(kinds.values())
    allowed = {kind} if counts[kind] > counts[None] or kind == "images" else {kind, None}
    for name in files:
        if kinds[name] not in allowed:
            context.skip(name, f"it is not in a format of the other files ({KINDS[kind].lower()})")
    compatible_files = {name: path for name, path in files.items() if kinds[name] in allowed}
    if not compatible_files:
        raise OddsiftError(f"None of its files can be read as {KINDS[kind].lower()}. Choose another kind of data.")
    check_memory(sum(_get_file_size(path) for name, path in compatible_files.items() if kinds[name] is None))
    return compatible_files


def _read_file(path: Path, kind: str | None, parent: ReadContext, fraction_done: float = 0) -> FileResult:
    def report_progress(stage: str, fraction: float | None = None, loss: float | None = None) -> None:
        parent.progress("Reading files", fraction_done)

    context = ReadContext(parent.options, report_progress, parent.file_count)
    try:
        with translate_system_errors():
            return FileResult(context, *interpret_file(load_file(path, context), kind, context))
    except OddsiftError as error:
        return FileResult(context, error=error.with_traceback(None))


def _read_files(files: dict[str, Path], kind: str, context: ReadContext) -> dict[str, FileResult]:
    context.file_count = len(files)
    results = (
        _read_with_template(files, context) if kind == "curves" and len(files) > _TEMPLATE_FILE_COUNT_THRESHOLD else {}
    )
    remaining_files = {name: path for name, path in files.items() if name not in results}
    paths = list(remaining_files.values())

    def read_path(path: Path) -> FileResult:
        return _read_file(path, kind, context, len(results) / len(files))

    threaded = kind == "images" or (bool(paths) and _get_file_size(paths[0]) > _THREADING_THRESHOLD_BYTES)
    result_iterator = (
        map_in_threads(read_path, paths, context.progress, "Reading files") if threaded else map(read_path, paths)
    )
    has_preview = bool(results)
    for name, result in zip(remaining_files, result_iterator, strict=True):
        if has_preview:  # only one file's cells are kept
            result.context.trace = ReadTrace(roles=result.context.trace.roles, used=result.context.trace.used)
        has_preview |= not result.error
        results[name] = result
        context.progress("Reading files", len(results) / len(files))
        if isinstance(result.error, TooLargeError) and kind != "images":
            raise _prefix_error(name, result.error)
    results = {name: results[name] for name in files}
    return _reject_side_tables(_resolve_ambiguities(results, files, kind, context), files, kind, context)


def _read_with_template(files: dict[str, Path], context: ReadContext) -> dict[str, FileResult]:
    name, path = next(iter(files.items()))
    first = _read_file(path, "curves", context)
    if first.error:
        return {}
    template_parser = TemplateParser.from_file(path, first.parts, first.context)
    same_suffix_files = {other: file for other, file in files.items() if file.suffix == path.suffix}
    parsed_files = template_parser.parse_matching_files(same_suffix_files, context) if template_parser else {}
    return {other: FileResult(first.context, first.kind, batch) for other, batch in parsed_files.items()} | {
        name: first
    }


def _reject_side_tables(
    results: dict[str, FileResult], files: dict[str, Path], kind: str, context: ReadContext
) -> dict[str, FileResult]:
    """Reject files with minority column roles unless they are detected as `kind`: most tables parse as curves too."""
    layouts = {name: tuple(result.context.trace.roles) for name, result in results.items() if not result.error}
    counts = Counter(layouts.values())
    for name, layout in layouts.items():
        if (
            layout
            and counts[layout] <= max(counts.values()) / 3
            and _read_file(files[name], None, context, 1).kind != kind
        ):
            error = OddsiftError(f"Its columns are not those of the other files ({KINDS[kind].lower()}).")
            results[name] = replace(results[name], parts=None, error=error)
    return results


def _resolve_ambiguities(
    results: dict[str, FileResult], files: dict[str, Path], kind: str, context: ReadContext
) -> dict[str, FileResult]:
    """Reread each ambiguous file with the option value on which the others agree, or raise its AmbiguousError."""
    for name, result in results.items():
        if isinstance(ambiguity := result.error, AmbiguousError):
            informative_contexts = (
                other.context for other in results.values() if ambiguity.option not in other.context.irrelevant_options
            )
            answers = {other.trace.used.get(ambiguity.option) for other in informative_contexts} - {None}
            if len(answers) != 1:
                raise _prefix_error(name, ambiguity)
            resolved_context = replace(context, options={**context.options, ambiguity.option: answers.pop()})
            results[name] = _read_file(files[name], kind, resolved_context, 1)
    return results


def _prefix_error(name: str, error: OddsiftError | None, prefix: str = "") -> OddsiftError:
    assert error is not None
    error.args = (f"{prefix}“{name}”: {error}",)
    return error


def _trace_first_file(results: dict[str, FileResult], context: ReadContext) -> None:
    name = next((name for name, result in results.items() if not result.error), next(iter(results)))
    first = results[name].context.trace
    context.trace = replace(first, file=name, used={**first.used, **context.trace.used})


def _merge_import_logs(results: dict[str, FileResult], context: ReadContext) -> None:
    """Add each file's notes and skipped parts to `context`. A note that many files share is added once."""
    sources: dict[Note, list[str]] = defaultdict(list)
    for name, result in results.items():
        if result.error:
            context.skip(name, str(result.error))
            continue
        for note in dict.fromkeys(result.context.notes):
            sources[note].append(name)
        for entry in result.context.skipped:
            context.skip(f"{name}: {entry.name}", entry.why)
    notes_by_pattern: dict[tuple[str, bool], list[Note]] = defaultdict(list)
    for note in sources:
        notes_by_pattern[re.sub(r"“.*”|[\d,.]+", "", note.text), note.warning].append(note)
    for notes in notes_by_pattern.values():
        for note in notes[:3]:
            names = sources[note]
            where = f"“{names[0]}”" if len(names) == 1 else format_count(len(names), "file")
            context.note(f"In {where}: {note.text}", note.warning)
        if remaining_count := sum(len(sources[note]) for note in notes[3:]):
            context.note(
                f"The like holds in {format_count(remaining_count, 'more file')}, such as “{sources[notes[3]][0]}”."
            )
