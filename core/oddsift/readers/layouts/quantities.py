"""The quantities and axis units of spectra. Spectra in different quantities must not be compared unconverted."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems

# One label for each unit however a format spells it, so that a directory can hold several formats.
_AXIS_LABELS = {
    "Wavenumber (1/cm)": ("1/cm", "cm-1", "cm^-1", "wn", "wavenumber"),
    "Raman shift (1/cm)": ("raman shift", "ramanshift"),
    "Wavelength (nm)": ("nm", "nanometers", "nanometre"),
    "Wavelength (µm)": ("um", "mi", "micrometers", "micron"),
    "Chemical shift (ppm)": ("ppm",),
    "Hz": ("hz",),
}

_ABSORBANCE = "Absorbance"
_TRANSMITTANCE = "Transmittance"
_PERCENT = "Transmittance (%)"
_QUANTITY_PATTERNS = {
    _ABSORBANCE: r"abs(orbance)?",
    _TRANSMITTANCE: r"% ?t|t ?\(?%|(% ?)?transmi(ttance|ssion)",
    "Reflectance": r"% ?r|(% ?)?reflect(ance|ion)",
    "Kubelka-Munk": r"kubelka.munk",
}
_MAX_FRACTIONAL_TRANSMITTANCE = 2  # a transmittance that is usually above this is a percentage
_MIN_TRANSMITTANCE = 1e-6  # noise takes it to zero and below, where it has no logarithm


def get_axis_label(unit: str) -> str:
    return next((label for label, spellings in _AXIS_LABELS.items() if unit.lower() in spellings), unit)


def convert_to_common_quantity(
    items_by_file: Mapping[str, FileItems[Traces]], context: ReadContext
) -> Mapping[str, FileItems[Traces]]:
    """Convert absorbance and transmittance to the more common one. Skip files in any other quantity."""
    quantities_by_file = {
        name: [_detect_quantity(part) for part in file_items.parts] for name, file_items in items_by_file.items()
    }
    counts = Counter(quantity for quantities in quantities_by_file.values() for quantity in quantities if quantity)
    if len(counts) < 2:
        return items_by_file
    modal_quantity = counts.most_common(1)[0][0]
    usable = (
        {"", modal_quantity}
        if modal_quantity not in (_ABSORBANCE, _TRANSMITTANCE, _PERCENT)
        else {"", _ABSORBANCE, _TRANSMITTANCE, _PERCENT}
    )
    kept, converted = {}, []
    for name, file_items in items_by_file.items():
        if others := set(quantities_by_file[name]) - usable:
            context.skip(name, f"it holds {min(others).lower()}, and the others {modal_quantity.lower()}")
        elif set(quantities_by_file[name]) <= {"", modal_quantity}:
            kept[name] = file_items
        else:
            parts = [
                _convert_traces(part, source_quantity, modal_quantity)
                for part, source_quantity in zip(file_items.parts, quantities_by_file[name], strict=True)
            ]
            kept[name] = replace(file_items, parts=parts)
            converted.append(name)
    if converted:
        context.note(
            f"Converted to {modal_quantity.lower()}, which most spectra are in: {format_quoted_list(converted)}.", True
        )
    return kept or items_by_file


def _detect_quantity(traces: Traces) -> str:
    """Return the measured quantity, or an empty string if the file does not state it."""
    quantity = _parse_quantity_name(traces.channels[0]) if len(traces.channels) == 1 else ""
    if quantity == _TRANSMITTANCE and (traces.values > _MAX_FRACTIONAL_TRANSMITTANCE).mean() > 0.5:
        return _PERCENT
    return quantity


@cache
def _parse_quantity_name(channel: str) -> str:
    return next(
        (name for name, pattern in _QUANTITY_PATTERNS.items() if re.fullmatch(rf"({pattern})(\W.*)?", channel, re.I)),
        "",
    )


def _convert_traces(traces: Traces, source_quantity: str, target_quantity: str) -> Traces:
    if source_quantity in ("", target_quantity):
        return traces
    if source_quantity == _ABSORBANCE:
        transmitted = 10 ** -traces.values.clip(np.log10(_MIN_TRANSMITTANCE))
    else:
        transmitted = traces.values / (100 if source_quantity == _PERCENT else 1)
    if target_quantity == _ABSORBANCE:
        values = -np.log10(transmitted.clip(_MIN_TRANSMITTANCE))
    else:
        values = transmitted * (100 if target_quantity == _PERCENT else 1)
    return replace(traces, values=values, channels=(target_quantity,))
