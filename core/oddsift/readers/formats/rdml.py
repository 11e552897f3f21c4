"""RDML, the exchange format of qPCR instruments: a curve for each target in each well."""

import io
import zipfile
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, translate_decoder_errors
from oddsift.readers.formats.parts import choose_part
from oddsift.readers.formats.safe_xml import parse_xml
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.grid.plates import ROW_LETTERS
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.values import to_text_array
from oddsift.readers.sources import check_archive, read_bytes
from oddsift.wording import format_count

# By the tag of a point: the tag of its axis value, and that axis's label.
_AXES = {"adp": ("cyc", "Cycle"), "mdp": ("tmp", "Temperature (°C)")}


def read_rdml(path: Path, context: ReadContext) -> FileItems[Traces]:
    with translate_decoder_errors("RDML"):
        root = parse_xml(_extract_xml(read_bytes(path, context)), context)
        runs = root.findall("experiment/run")
        parts, scores = {}, {}
        for name, run in zip(make_names_unique([run.attrib["id"] for run in runs]), runs, strict=True):
            for label, point_tag in ((name, "adp"), (f"{name}, melting", "mdp")):
                if entries := run.findall(f"react/data/{point_tag}/.."):
                    included_count = sum(not _is_excluded(data) for data in entries)
                    parts[label], scores[label] = (run, point_tag), included_count if point_tag == "adp" else 0
        run, point_tag = parts[choose_part(scores, "RDML run with curves", context)]
        types = {sample.get("id"): sample.findtext("type", "") for sample in root.findall("sample")}
        all_entries = [(reaction, data) for reaction in run.findall("react") for data in reaction.findall("data")]
        curve_entries = [(reaction, data) for reaction, data in all_entries if data.find(point_tag) is not None]
        if len(curve_entries) < len(all_entries):
            context.note(
                f"Left out, having no curve: {format_count(len(all_entries) - len(curve_entries), 'reaction')}.", True
            )
        wells = [_get_well_name(reaction.attrib["id"], run) for reaction, _ in curve_entries]
        targets = [_get_id(data.find("tar")) for _, data in curve_entries]
        # Excluded reactions count here, so that an exclusion does not rename the other items.
        ids = wells if len(set(wells)) == len(wells) else list(map(" ".join, zip(wells, targets, strict=True)))
        samples = [_get_id(reaction.find("sample")) for reaction, _ in curve_entries]
        texts = {"Well": wells, "Sample": samples, "Type": [types.get(name, "") for name in samples], "Target": targets}
        included = _find_included(ids, [data for _, data in curve_entries], context)
        annotations = {name: to_text_array([cells[index] for index in included]) for name, cells in texts.items()}
        cycles = np.array([float(curve_entries[index][1].findtext("cq") or "nan") for index in included])
        curves = [_parse_curve(curve_entries[index][1], point_tag) for index in included]
        annotations["Cq"] = np.where(cycles > 0, cycles, np.nan)
        return FileItems(curves, [ids[index] for index in included], annotations)


def _find_included(ids: list[str], entries: list[Element], context: ReadContext) -> list[int]:
    """Return the indices of the `entries` that are not excluded, and list the others in the import log."""
    included = []
    for index, (item_id, data) in enumerate(zip(ids, entries, strict=True)):
        if _is_excluded(data):
            reason = data.findtext("excl", "").strip()
            context.skip(item_id, f"it is excluded in the file ({reason})" if reason else "it is excluded in the file")
        else:
            included.append(index)
    if not included:
        raise OddsiftError("Every reaction of its run is marked as excluded. Choose another run as the sheet.")
    if excluded_count := len(entries) - len(included):
        context.note(f"Left out, being excluded in the file: {format_count(excluded_count, 'reaction')}.", True)
    return included


def _is_excluded(data: Element) -> bool:
    """Any <excl> excludes, even an empty one. The schema advises against <excl>false</excl> for a valid entry."""
    return data.findtext("excl", "false").strip().lower() != "false"


def _extract_xml(data: bytes) -> bytes:
    """Return the XML in `data`, which is usually zipped, and not always under the standard member name."""
    if not data.startswith(b"PK"):
        return data
    names = [name for name in check_archive(data) if name.lower().endswith((".xml", ".rdml"))]
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.read("rdml_data.xml" if "rdml_data.xml" in names else names[0])


def _get_id(element: Element | None) -> str:
    return "" if element is None else element.get("id", "")


def _get_well_name(reaction: str, run: Element) -> str:
    """Since version 1.1, the wells of a plate are numbered row by row."""
    column_count = int(run.findtext("pcrFormat/columns") or 0)
    if not reaction.isdecimal() or column_count < 1 or run.findtext("pcrFormat/rowLabel") != "ABC":
        return reaction
    row, column = divmod(int(reaction) - 1, column_count)
    return f"{ROW_LETTERS[row]}{column + 1}" if row < len(ROW_LETTERS) else reaction


def _parse_curve(data: Element, point_tag: str) -> Traces:
    axis_tag, label = _AXES[point_tag]
    points = np.array(
        [[float(element.findtext(tag) or "nan") for tag in (axis_tag, "fluor")] for element in data.findall(point_tag)]
    )
    return Traces.from_measurements(points[:, 0], points[:, 1], "Fluorescence", label)
