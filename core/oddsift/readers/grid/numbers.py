"""Parses numbers and missing-value codes in their many notations."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.errors import AmbiguousError
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.cells import CLOCK, EMPTY, LIMIT, MISSING, NEGATED, NUMBER, PADDED, PERCENT, TEXT, TIME
from oddsift.readers.options import DECIMALS

DECIMAL_MARKS = {"point": ".", "comma": ","}
EITHER_MARK = ".,"

_MISSING = (
    r"(?i)^(n\.? ?[ad]\.?|n/[ad]|n\.[mt]\.|<na>|[-+]?nan|nat|null|nil|none|missing|[-–—.?*_]+|[-+]?(inf(inity)?|∞)"
    r"|#[a-zñ¡¿/0.]+[!?]|#n/?[avd]|#+|err:\d+|-?1\.#(inf|ind|qnan)\d*|undetermined|undet\.?|no c[tq]|invalid"
    r"|ov(e)?r(flo?w)?|[<>] ?[lu]?lo[dq]|b[dq]l|bl[dq]|not (detected|determined|measured|available|done))$"
)
ABOVE_LIMIT_PATTERN = (
    r"(?i)^(ov(e)?r(flo?w)?|sat(urat\w+|\.)?|\*{3,}|> ?u?lo[qd]|> ?max.*|range\?|oor ?>|too high|tntc)$"
)
BELOW_LIMIT_PATTERN = r"(?i)^(under(flow)?|< ?l?lo[dq]|b[dq]l|bl[dq]|< ?min.*|oor ?<|too low)$"
_NUMBER_LIKE = r"^([<>≤≥]=?)?\s*[-+−–]?[.,]?\d[\d.,'’\pZ:eED+−-]*%?$"
_ACCOUNTING_NEGATIVE = r"^\(([.,]?\d[\d.,'’\pZ]*%?)\)$|^([.,]?\d[\d.,'’\pZ]*)[-−]$"
_DECORATION = r"^[<>≤≥]=?\s*|\pZ*%$"
_TIME = r"^(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:[.,]\d+)?)$"
_AMBIGUOUS_NUMBER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_SUBSAMPLE_SIZE = 5_000


def match_pattern(texts: pa.StringArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def parse_cells(texts: pa.StringArray, marks: str, missing: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
    """Return the cell types and values of the trimmed `texts`. `marks` holds the decimal mark, or both."""
    numbers = _parse_simple_numbers(texts, marks)
    types = np.full(len(texts), NUMBER, np.uint8)
    types[_find_zero_padded(texts)] = PADDED
    unparsed_indices = np.flatnonzero(~np.isfinite(numbers))
    if len(unparsed_indices):
        overflowed = np.isinf(numbers)
        types[unparsed_indices], numbers[unparsed_indices] = _parse_special_cells(
            texts.take(unparsed_indices), marks, missing
        )
        types[overflowed], numbers[overflowed] = MISSING, np.nan
    return types, numbers


def _parse_simple_numbers(texts: pa.StringArray, marks: str) -> np.ndarray:
    """Parse texts of digits with an optional sign, decimal mark and exponent. Any other text gives NaN."""
    if (
        marks == "."
        and _try_cast_to_float(texts[:200]) is not None
        and (numbers := _try_cast_to_float(texts)) is not None
    ):
        return numbers
    simple_mask = match_pattern(texts, rf"^[-+]?(\d+[{marks}]?\d*|[{marks}]\d+)([eE][-+]?\d+)?$")
    chosen = texts.filter(simple_mask)
    numbers = np.full(len(texts), np.nan)
    numbers[simple_mask] = (chosen if marks == "." else pc.replace_substring(chosen, ",", ".")).cast(pa.float64())
    return numbers


def _try_cast_to_float(texts: pa.StringArray) -> np.ndarray | None:
    try:
        return np.array(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _find_zero_padded(texts: pa.StringArray) -> np.ndarray:
    """Return the indices of texts that start like 007. Reads the buffers, since a regex would double the parse time."""
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)
    long = np.flatnonzero(np.diff(offsets) > 1)
    zero = long[data[offsets[long]] == ord("0")]
    second = data[offsets[zero] + 1]
    return zero[(second >= ord("0")) & (second <= ord("9"))]


def _parse_special_cells(texts: pa.StringArray, marks: str, missing: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    types, numbers = np.full(len(texts), TEXT, np.uint8), np.full(len(texts), np.nan)
    types[pc.binary_length(texts).to_numpy() == 0] = EMPTY
    types[match_pattern(texts, _MISSING) & ~match_pattern(texts, "^N[ad]$")] = MISSING  # but sodium and neodymium
    if missing:
        codes = pa.array([code.strip().lower() for code in missing])
        types[pc.is_in(pc.utf8_lower(texts), codes).to_numpy(zero_copy_only=False)] = MISSING
    if match_pattern(texts, "[０-９]").any():  # as typed on a Japanese or Chinese keyboard
        texts = pc.utf8_normalize(texts, "NFKC")
    candidates = np.flatnonzero(match_pattern(texts, f"{_NUMBER_LIKE}|{_ACCOUNTING_NEGATIVE}") & (types == TEXT))
    if len(candidates):
        types[candidates], numbers[candidates] = _parse_decorated(texts.take(candidates), marks)
    return types, numbers


def _parse_decorated(texts: pa.StringArray, marks: str) -> tuple[np.ndarray, np.ndarray]:
    stripped = _strip_decorations(texts)
    numbers = _parse_simple_numbers(stripped, marks)
    # The other mark comes second: “2,41” among points can mean only one thing.
    for mark in sorted(EITHER_MARK, key=lambda mark: mark not in marks):
        numbers = np.where(np.isnan(numbers), _parse_grouped_numbers(stripped, mark), numbers)
    types = np.where(np.isfinite(numbers), NUMBER, TEXT).astype(np.uint8)
    types[(types == NUMBER) & match_pattern(texts, "%$")] = PERCENT
    types[(types != TEXT) & match_pattern(texts, "^[<>≤≥]")] = LIMIT
    types[(types != TEXT) & match_pattern(texts, _ACCOUNTING_NEGATIVE)] = NEGATED
    times = np.flatnonzero(match_pattern(texts, _TIME))
    if len(times):
        types[times], numbers[times] = _parse_times(texts.take(times))
    return types, np.where(types == TEXT, np.nan, numbers)


def _strip_decorations(texts: pa.StringArray) -> pa.StringArray:
    for pattern, replacement in (
        (_ACCOUNTING_NEGATIVE, r"-\1\2"),
        (_DECORATION, ""),
        ("[−–]", "-"),
        (r"D([-+]\d)", r"e\1"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _parse_grouped_numbers(texts: pa.StringArray, mark: str) -> np.ndarray:
    """Parse numbers with the decimal mark `mark` and with any other thousands separator."""
    group_separator = rf"[{EITHER_MARK.replace(mark, '')}'’\pZ]"
    grouped = match_pattern(
        texts,
        rf"^[-+]?([1-9]\d{{0,2}}({group_separator}\d{{3}})+|[1-9]\d?({group_separator}\d\d)+{group_separator}\d{{3}})([{mark}]\d*)?$",
    )
    return _parse_simple_numbers(
        pc.if_else(grouped, pc.replace_substring_regex(texts, group_separator, ""), texts), mark
    )


def _parse_times(texts: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    hours, minutes, seconds = (
        _parse_simple_numbers(part, EITHER_MARK) for part in pc.extract_regex(texts, _TIME).flatten()
    )
    return np.where(np.isnan(hours), CLOCK, TIME), 3600 * np.nan_to_num(hours) + 60 * minutes + seconds


def resolve_decimal_marks(texts: pa.StringArray, context: ReadContext, separator: str = "") -> str:
    """Return the decimal mark that the user chose, or else the one or two that are inferred from `texts`."""
    chosen = context.options.get("decimal")
    marks = DECIMAL_MARKS[chosen] if chosen else _infer_decimal_marks(texts, separator, context)
    context.trace.used["decimal"] = "comma" if marks == "," else "point"
    if marks == ",":
        context.note("Numbers were read with a decimal comma.")
    elif marks == EITHER_MARK:
        context.note("Some numbers have a decimal point and some a decimal comma; both were read as such.", True)
    return marks


def _infer_decimal_marks(texts: pa.StringArray, separator: str, context: ReadContext) -> str:
    def is_possibly_ambiguous() -> bool:
        return separator == "semicolon" or bool(pc.any(pc.match_substring(texts, ",")).as_py())

    is_large = len(texts) > _SUBSAMPLE_SIZE
    if not is_large and not is_possibly_ambiguous():
        return "."
    point_count, comma_count = _count_unambiguous_marks(
        texts.take(np.random.default_rng(0).integers(len(texts), size=_SUBSAMPLE_SIZE)) if is_large else texts
    )
    if is_large and point_count + comma_count < 10:
        if not is_possibly_ambiguous():
            return "."
        point_count, comma_count = _count_unambiguous_marks(texts.filter(match_pattern(texts, "[.,]")))
    if min(point_count, comma_count) > max(2, 0.1 * (point_count + comma_count)):
        return EITHER_MARK
    if point_count or comma_count:
        return "," if comma_count > point_count else "."
    return _infer_mark_from_separator(texts, separator, context)


def _count_unambiguous_marks(texts: pa.StringArray) -> tuple[int, int]:
    """Count the cells that parse only with a decimal point, and those that parse only with a decimal comma."""
    stripped = _strip_decorations(texts.filter(match_pattern(texts, _NUMBER_LIKE)))
    with_point, with_comma = (~np.isnan(_parse_grouped_numbers(stripped, mark)) for mark in EITHER_MARK)
    return int((with_point & ~with_comma).sum()), int((with_comma & ~with_point).sum())


def _infer_mark_from_separator(texts: pa.StringArray, separator: str, context: ReadContext) -> str:
    """Infer the mark when three digits follow every one: a comma for semicolon-separated text, else a point."""
    ambiguous = texts.filter(match_pattern(texts, _AMBIGUOUS_NUMBER))
    if not len(ambiguous) and separator == "semicolon":
        context.irrelevant_options.add("decimal")
    with_comma = ambiguous.filter(match_pattern(ambiguous, ","))
    has_hundreds = match_pattern(texts, r"^[1-9]\d\d$").any()  # as there are among counts in the thousands
    if not len(with_comma) and not (len(ambiguous) and separator == "semicolon" and has_hundreds):
        return "."
    example = (with_comma if len(with_comma) else ambiguous)[0].as_py()
    integer_text, decimal_text = re.sub("[.,]", "", example), example.replace(",", ".")
    if separator == "comma":
        context.note(
            f"“{example}” and the like were read as {integer_text}, and not as {decimal_text}.", not has_hundreds
        )
        return "."
    if separator == "semicolon" and len(with_comma) == len(ambiguous) >= 20 and not has_hundreds:
        return ","
    raise AmbiguousError(
        f"“{example}” could be {integer_text} or {decimal_text}, and nothing else in it says which. "
        "Choose the decimal mark (--decimal point or --decimal comma).",
        "decimal",
        DECIMALS,
    )
