"""Landmarks and outlines as tpsDig saves them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.shapes import Outline
from oddsift.readers.layouts.values import to_text_array
from oddsift.readers.sources import read_text
from oddsift.wording import format_count


@dataclass
class Specimen:
    landmarks: np.ndarray
    curves: list[np.ndarray] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)


def read_tps(path: Path, context: ReadContext) -> FileItems[Outline]:
    specimens = _parse_specimens(read_text(path, context))
    if not specimens:
        raise OddsiftError("It has no line “LM=”, so it is not a TPS file.")
    with translate_parser_errors("a TPS file"):
        scales = np.array([float(specimen.fields.get("SCALE", "nan").replace(",", ".")) for specimen in specimens])
        outlines = _build_outlines(specimens, scales if (scales > 0).all() else np.ones(len(scales)), context)
    if not (scales > 0).all() and (scales > 0).any():
        context.note("Only some specimens have a scale, so all are left in pixels.")
    ids, images = ([specimen.fields.get(key, "") for specimen in specimens] for key in ("ID", "IMAGE"))
    item_names = ids if all(ids) else images if all(images) else None
    return FileItems(outlines, item_names, {"Image": to_text_array(images)} if any(images) else {})


def _parse_specimens(text: str) -> list[Specimen]:
    specimens: list[Specimen] = []
    for record in re.finditer(r"(?m)^[ \t]*(\w+)[ \t]*=([^\n]*)([^=]*?)(?=^[ \t]*\w+[ \t]*=|\Z)", text):
        key, value = record[1].upper(), record[2].strip()
        if key in ("LM", "LM3"):
            specimens.append(Specimen(_parse_points(record, 3 if key == "LM3" else 2)))
        elif specimens and key == "POINTS":
            specimens[-1].curves.append(_parse_points(record, specimens[-1].landmarks.shape[1]))
        elif specimens:
            specimens[-1].fields[key] = value
    return specimens


def _parse_points(record: re.Match[str], dimensions: int) -> np.ndarray:
    try:
        numbers = np.array(record[3].replace(",", ".").replace("NA", "nan").split(), float)
        points = numbers.reshape(int(record[2]), dimensions)
    except ValueError as error:
        line = record.string.count("\n", 0, record.start()) + 1
        raise OddsiftError(
            f"Line {line:,} announces {record[2].strip()[:20]} points, but {len(record[3].split()) // dimensions:,} "
            "follow, or one is not a number. It is damaged or cut short; mend it in tpsDig."
        ) from error
    # tpsDig writes a landmark that could not be placed as -1 -1.
    return np.where((points == -1).all(axis=1, keepdims=True) | ~np.isfinite(points), np.nan, points)


def _build_outlines(specimens: list[Specimen], scales: np.ndarray, context: ReadContext) -> list[Outline]:
    """Curves count as further landmarks where every specimen has the same ones."""
    has_same_curves = len({tuple(map(len, specimen.curves)) for specimen in specimens}) == 1
    has_landmarks = all(len(specimen.landmarks) for specimen in specimens)
    if has_landmarks and not has_same_curves:
        curves = format_count(sum(len(specimen.curves) for specimen in specimens), "curve")
        context.note(f"Only the landmarks are used; {curves} were left out, since specimens differ in them.", True)
    return [
        Outline(
            np.concatenate([specimen.landmarks, *(specimen.curves if has_same_curves or not has_landmarks else [])])
            * scale,
            has_landmarks,
        )
        for specimen, scale in zip(specimens, scales, strict=True)
    ]
