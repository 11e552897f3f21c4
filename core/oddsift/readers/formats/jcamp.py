"""JCAMP-DX spectra, in plain numbers or in any of the standard's compressed forms."""

import re
from pathlib import Path

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.quantities import get_axis_label
from oddsift.readers.layouts.values import to_text_array
from oddsift.readers.sources import read_text

# In the compressed forms a letter stands for a number's sign and first digit, and says what kind of number it is.
_VALUES = dict(zip("@ABCDEFGHIabcdefghi", [*"0123456789", *(f"-{digit}" for digit in range(1, 10))], strict=True))
_DIFFERENCES = dict(zip("%JKLMNOPQRjklmnopqr", _VALUES.values(), strict=True))
_REPEATS = dict(zip("STUVWXYZs", "123456789", strict=True))
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\?")
_TOKEN = re.compile(r"[@%A-Za-s][\d.]*|[-+]?[\d.]+|\?")
_COMPRESSED = re.compile(r"[@%A-DF-Za-df-s]|[eE](?![-+]?\d)|(?<![\d.])[eE]")

Records = dict[str, str]


def read_jcamp(path: Path, context: ReadContext) -> FileItems[Traces]:
    text = re.sub(r"\$\$.*", "", read_text(path, context))
    blocks = _parse_blocks(text)
    spectra = [block for block in blocks if block.keys() & {"XYDATA", "XYPOINTS", "DATATABLE"}]
    if not spectra and any(block.keys() & {"PEAKTABLE", "PEAKASSIGNMENTS"} for block in blocks):
        raise OddsiftError("It holds a peak table, which is not a spectrum. Export the full spectrum instead.")
    if not spectra:
        raise OddsiftError("It holds no JCAMP-DX spectrum, so it may be cut short. Export it again.")
    for block in blocks:
        if "PEAKTABLE" in block and block not in spectra:
            context.skip(block["TITLE"], "a peak table is not a spectrum")
    with translate_parser_errors("JCAMP-DX"):
        traces = [
            _parse_spectrum(_extract_real_page(block, context) if "DATATABLE" in block else block) for block in spectra
        ]
    titles = [" ".join(block["TITLE"].split()) for block in spectra]
    return FileItems(traces, titles if len(titles) > 1 and all(titles) else None, {"Title": to_text_array(titles)})


def _parse_blocks(text: str) -> list[Records]:
    """Return the records under each title. Where a label repeats, as on the pages of NTUPLES, the first is kept."""
    blocks: list[Records] = []
    for record in re.split(r"(?m)^[ \t]*##", text)[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if label == "TITLE":
            blocks.append({})
        if blocks:
            blocks[-1].setdefault(label, value.strip())
    return blocks


def _extract_real_page(block: Records, context: ReadContext) -> Records:
    """Return the real part of a complex spectrum, as the records of a simple one."""

    def get_field(label: str, index: int) -> str:
        return block[label].split(",")[index].strip()

    symbols = [symbol.strip() for symbol in block["SYMBOL"].split(",")]
    if symbols[:2] != ["X", "R"] or "++" not in block["DATATABLE"].partition("\n")[0]:
        raise OddsiftError("It holds a series or a 2-D spectrum (NTUPLES), which is not read. Export 1-D spectra.")
    context.note("The real part of a complex spectrum was read, and not the imaginary part.")
    sources = {
        "FIRSTX": ("FIRST", 0),
        "LASTX": ("LAST", 0),
        "NPOINTS": ("VARDIM", 0),
        "XUNITS": ("UNITS", 0),
        "YUNITS": ("UNITS", 1),
        "YFACTOR": ("FACTOR", 1),
    }
    return {**block, "XYDATA": block["DATATABLE"], **{label: get_field(*source) for label, source in sources.items()}}


def _parse_spectrum(block: Records) -> Traces:
    def get_number(label: str, default: str | None = None) -> float:
        return float((block[label] if default is None else block.get(label) or default).replace(",", "."))

    form, *lines = block.get("XYDATA", block.get("XYPOINTS", "")).splitlines()
    if "++" in form:
        values = _decode_values(lines, int(get_number("NPOINTS", "0")))
        axis = np.linspace(get_number("FIRSTX"), get_number("LASTX"), len(values))
    else:
        axis, values = np.array([_parse_float(text) for text in _PLAIN.findall(" ".join(lines))]).reshape(-1, 2).T
        axis = axis * get_number("XFACTOR", "1")
    if len(values) != (declared_count := get_number("NPOINTS", str(len(values)))) or len(values) < 2:
        raise OddsiftError(
            f"It has {len(values):,} of its {declared_count:,.0f} points, so it is damaged or cut short."
        )
    values = values * get_number("YFACTOR", "1")
    label = get_axis_label(block.get("XUNITS", "").lower())
    if (
        label == "Hz"
        and "SPECTRUM" in block.get("DATATYPE", "SPECTRUM").upper()
        and get_number(".OBSERVEFREQUENCY", "0")
    ):
        axis, label = _apply_shift_reference(axis / get_number(".OBSERVEFREQUENCY"), block), get_axis_label("ppm")
    return Traces.from_measurements(axis, values, block.get("YUNITS", "").capitalize() or "Value", label)


def _apply_shift_reference(shifts: np.ndarray, block: Records) -> np.ndarray:
    """Return `shifts` referenced by the shift of one point (1-based). An NMR axis in hertz has an arbitrary origin."""
    reference = re.search(r",\s*(\d+)(?:\.0*)?\s*,\s*([-+.\deE]+)\W*$", block.get(".SHIFTREFERENCE", ""))
    if reference and 1 <= int(reference[1]) <= len(shifts):
        return shifts - shifts[int(reference[1]) - 1] + float(reference[2])
    if "$OFFSET" in block:
        return shifts - shifts.max() + float(block["$OFFSET"])
    return shifts


def _parse_float(text: str) -> float:
    return np.nan if text == "?" else float(text)


def _decode_values(lines: list[str], declared_count: int) -> np.ndarray:
    """Return the y values. Each line starts with an x value, which is redundant with the header."""
    if not any(map(_COMPRESSED.search, lines)):
        plain_tokens = [text for line in lines for text in _PLAIN.findall(line)[1:]]
        # “1E5” is either one number or two compressed ones, and only the count of points can tell.
        if len(plain_tokens) == declared_count or not any(re.search(r"[eE]\d", line) for line in lines):
            return np.array(list(map(_parse_float, plain_tokens)))
    values: list[float] = []
    has_check_value = False
    for line in lines:
        decoded, ends_in_difference = _decode_line(_TOKEN.findall(line)[1:])
        if not decoded:
            continue
        # After a line that ends in a difference, the next one starts by repeating its last value.
        if has_check_value and abs(decoded[0] - values[-1]) > 1 and (decoded[0] or len(decoded) > 1):
            raise OddsiftError(f"Its own check value fails on the line that starts “{line[:12]}”, so it is damaged.")
        values += decoded[1:] if has_check_value else decoded
        limits.POINTS.check(len(values))
        has_check_value = ends_in_difference
    return np.array(values)


def _decode_line(tokens: list[str]) -> tuple[list[float], bool]:
    values: list[float] = []
    difference = None
    for token in tokens:
        letter, digits = token[0], token[1:]
        if letter in _REPEATS:
            repeats = int(_REPEATS[letter] + digits) - 1
            limits.POINTS.check(len(values) + repeats)
            values += (values[-1] + (difference or 0) * np.arange(1, repeats + 1)).tolist()
        elif letter in _DIFFERENCES:
            difference = float(_DIFFERENCES[letter] + digits)
            values.append(values[-1] + difference)
        else:
            difference = None
            values.append(_parse_float(_VALUES.get(letter, letter) + digits))
    return values, difference is not None
