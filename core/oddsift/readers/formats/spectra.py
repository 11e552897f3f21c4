"""The binary files of spectrometers: Bruker OPUS, Thermo OMNIC, Galactic SPC and Renishaw WDF."""

import io
import logging
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_decoder_errors
from oddsift.readers.formats.parts import choose_part
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.quantities import get_axis_label
from oddsift.readers.sources import check_size, get_suffix, read_bytes
from oddsift.wording import format_count

for _library in ("spectrochempy-omnic", "spc_io.low_level.spc_raw"):
    logging.getLogger(_library).disabled = True

# OPUS keeps what a result was made from, too. These are brukeropus's keys, from the most processed.
_OPUS_ORDER = ("a", "atr", "t", "km", "logr", "r", "ra", "e", "pas", "aria", "arit", "sm", "rf")
_SPC_AXES = {
    1: "cm-1",
    2: "um",
    3: "nm",
    4: "Time (s)",
    5: "Time (min)",
    6: "Hz",
    9: "m/z",
    10: "ppm",
    13: "raman shift",
}
_SPC_QUANTITIES = {
    2: "Absorbance",
    3: "Kubelka-Munk",
    4: "Counts",
    12: "Intensity",
    128: "Transmittance",
    129: "Reflectance",
}
_SPC_NEW_FORMAT = b"\x4b"
_SPC_LOG_OFFSET_FIELD = slice(248, 252)
# TRANDM and TORDRD in `ftflgs`: each subfile has its own Z.
_SPC_RANDOM_Z = 0x08
_SPC_ORDERED_Z = 0x10
_WDF_BLOCK_HEADER_SIZE = 16


def read_opus(path: Path, context: ReadContext) -> FileItems[Traces]:
    import brukeropus

    size = check_size(path)
    with translate_decoder_errors("Bruker OPUS"):
        file = brukeropus.OPUSFile(str(path))
        if not file.all_data_keys or any(entry["start"] + entry["size"] > size for entry in file.directory.toc):
            raise ValueError("a block of data is lacking")
        ranked_blocks = sorted(file.iter_all_data(), key=_get_opus_rank)
        blocks = dict(zip(make_names_unique([block.label for block in ranked_blocks]), ranked_blocks, strict=True))
        name = choose_part(dict.fromkeys(blocks, 1), "OPUS spectrum", context, is_quiet=True)
        context.note(f"Of its {format_count(len(blocks), 'block')} of data, “{name}” was read.")
        block = blocks[name]
        return _build_file_items(
            Traces.from_measurements(block.x, block.y, block.label, get_axis_label(block.params.dxu)), {}
        )


def _get_opus_rank(block: Any) -> int:
    kind = block.key.partition("_")[0]
    return _OPUS_ORDER.index(kind) if kind in _OPUS_ORDER else len(_OPUS_ORDER)


def read_omnic(path: Path, context: ReadContext) -> FileItems[Traces]:
    from spectrochempy_omnic import OMNICReader

    with translate_decoder_errors("Thermo OMNIC"):
        file: Any = OMNICReader(read_bytes(path, context), suffix=get_suffix(path))
        unit = file.x_title if file.x_title == "raman shift" else file.x_units or ""
        traces = Traces.from_measurements(file.x, file.data, file.title.capitalize(), get_axis_label(unit))
        titles = file.y_labels[1]
        return FileItems([traces], titles if len(titles) > 1 and all(titles) else None, size=len(traces.values))


def read_spc(path: Path, context: ReadContext) -> FileItems[Traces]:
    from spc_io import SpcRaw

    with translate_decoder_errors("Galactic SPC"):
        data = bytearray(read_bytes(path, context))
        if data[1:2] != _SPC_NEW_FORMAT:
            raise ValueError("only the format since 1996 is read, and not other makers' .spc")
        data[_SPC_LOG_OFFSET_FIELD] = bytes(4)  # the log is not needed, and spc-io fails on many
        if data[0] & _SPC_RANDOM_Z:  # spc-io refuses the flag, though the layout is that of ordered Z values
            data[0] = data[0] & ~_SPC_RANDOM_Z | _SPC_ORDERED_Z
        file = SpcRaw.from_bytes_io(io.BytesIO(data))
        header = file.main_header
        if not header.ftflgs.TMULTI:  # then the scale is the main header's, which spc-io overlooks
            file.subs[0].header.subexp = header.fexp
        x_type, y_type = data[28:30]
        labels = _SPC_QUANTITIES.get(y_type, "Value"), get_axis_label(_SPC_AXES.get(x_type, ""))
        if header.ftflgs.TXYXYS:
            return FileItems([Traces.from_measurements(part.xarray, part.yarray, *labels) for part in file.subs])
        axis = file.xarray if header.ftflgs.TXVALS else np.linspace(header.ffirst, header.flast, header.fnpts)
        traces = Traces.from_measurements(axis, np.array([part.yarray for part in file.subs]), *labels)
        return _build_file_items(traces, _compute_spc_coordinates(header, [part.header for part in file.subs]))


def _compute_spc_coordinates(header: Any, subheaders: list[Any]) -> dict[str, np.ndarray]:
    """Return W and Z for each subfile. `fwplanes` is the number of W planes, which spc-io takes for their size."""
    first = subheaders[0]
    plane_size, remainder = divmod(len(subheaders), header.fwplanes or 1)
    subfile_w, subfile_z = np.array([(subheader.subwlevel, subheader.subfirst) for subheader in subheaders]).T
    if remainder:  # an incomplete map, whose plane size is unknown
        return {"W": subfile_w, "Z": subfile_z}
    plane_indices, z_indices = np.divmod(np.arange(len(subheaders)), plane_size)
    w = first.subwlevel + header.fwinc * plane_indices if header.fwinc else subfile_w[plane_indices * plane_size]
    z_step = header.fzinc or first.subnext - first.subfirst
    z = subfile_z if header.ftflgs.TORDRD else first.subfirst + z_step * z_indices
    return {"W": w, "Z": z} if header.fwplanes else {"Z": z}


def read_wdf(path: Path, context: ReadContext) -> FileItems[Traces]:
    import wdf

    with translate_decoder_errors("Renishaw WDF"):
        data = read_bytes(path, context)
        block_sizes, complete_size = _index_wdf_blocks(data)
        file = wdf.Wdf()
        file.open_fd(io.BytesIO(data))
        spectrum_count, point_count = file.hdr.ncollected, file.hdr.npoints
        if block_sizes.get(b"DATA", 0) < 4 * spectrum_count * point_count or b"XLST" not in block_sizes:
            raise ValueError("its DATA or XLST block is incomplete")
        limits.check_cells(spectrum_count * point_count)
        axis, has_origins = file.xlist(), b"ORGN" in block_sizes
        if complete_size < len(data) or (file.hdr.origincount and not has_origins):
            loss = "" if has_origins else ", but not their coordinates"
            context.note(f"The file is cut short. Its spectra are complete and were read{loss}. Copy it again.", True)
        file.find_section(wdf.WdfBlockId.DATA)
        # The library would give a map of a million spectra number by number.
        values = np.frombuffer(data, "<f4", spectrum_count * point_count, file.fd.tell()).reshape(
            spectrum_count, point_count
        )
        if spectrum_count < file.hdr.nspectra:
            context.note(f"The run was stopped after {spectrum_count:,} of {file.hdr.nspectra:,} spectra.", True)
        origins = file.origins.items() if spectrum_count > 1 and has_origins else ()
        coordinates = {
            kind.name[-1]: np.array(origin[:spectrum_count]) for kind, origin in origins if kind.name[:-1] == "Spatial_"
        }
        return _build_file_items(
            Traces.from_measurements(np.array(axis), values, "Intensity", get_axis_label(axis.units.name)), coordinates
        )


def _index_wdf_blocks(data: bytes) -> tuple[dict[bytes, int], int]:
    """Return the content size of each complete block by its id, and the offset at which the last of them ends."""
    block_sizes: dict[bytes, int] = {}
    offset = 0
    while offset + _WDF_BLOCK_HEADER_SIZE <= len(data):
        block_id, size = struct.unpack_from("<4s4xQ", data, offset)
        if size < _WDF_BLOCK_HEADER_SIZE or not data.startswith(b"WDF1"):  # the library would never finish its search
            raise ValueError("its blocks do not follow one another")
        if offset + size > len(data):
            break
        block_sizes.setdefault(block_id, size - _WDF_BLOCK_HEADER_SIZE)
        offset += size
    return block_sizes, offset


def _build_file_items(traces: Traces, coordinates: Mapping[str, np.ndarray]) -> FileItems[Traces]:
    """The spectra of a map or a series are named by the coordinates that vary."""
    varying = {name: values for name, values in coordinates.items() if len(np.unique(values)) > 1}
    ids = [", ".join(f"{value:.7g}" for value in position) for position in zip(*varying.values(), strict=True)]
    return FileItems([traces], ids or None, varying, len(traces.values))
