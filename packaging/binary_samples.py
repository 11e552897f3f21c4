"""A small file in each binary format, written from its layout, for the bundle's smoke test and for the tests."""

import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flowio
import h5py
import imagecodecs
import numpy as np
import pandas as pd
import pyreadstat
import rdata
import scipy.io

_RNG = np.random.default_rng(0)
AXIS = np.linspace(1800, 600, 25)
SPECTRA = (np.exp(-(((AXIS - _RNG.normal(1200, 30, (6, 1))) / 300) ** 2)) * 256).round() / 256  # exact in any type
TABLE = pd.DataFrame(_RNG.integers(40, 400, (12, 3)) / 4, columns=["Mass", "Length", "Urea"])
TABLE.insert(0, "Sample", [f"S{number:02}" for number in range(12)])
VALUES = TABLE.iloc[:, 1:].to_numpy()
PIXELS = _RNG.integers(100, 4000, (2, 3, 2, 2, 8, 12), np.uint16)  # positions, times, depths, channels, rows, columns


def write_opus(path: Path) -> None:
    """An absorbance, and the single-channel spectrum that it was made from."""

    def pack_parameter(name: bytes, kind: int, value: bytes) -> bytes:
        return name + struct.pack("<x2h", kind, len(value) // 2) + value

    numbers = {b"FXV": AXIS[0], b"LXV": AXIS[-1], b"CSF": 1}
    status = b"".join(pack_parameter(name, 1, struct.pack("<d", value)) for name, value in numbers.items())
    status += (
        pack_parameter(b"NPT", 0, struct.pack("<i", len(AXIS)))
        + pack_parameter(b"DXU", 3, b"WN\0\0")
        + b"END\0\0\0\0\0"
    )
    blocks = [(0x100F, SPECTRA[0].astype("<f4").tobytes()), (0x101F, status)]
    blocks += [(0x0407, SPECTRA[1].astype("<f4").tobytes()), (0x0417, status)]
    directory, start = struct.pack("<3i", 0x3400, 18, 24), 96
    for kind, content in blocks:
        directory += struct.pack("<3i", kind, len(content) // 4, start)
        start += len(content)
    header = b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622, 24, 6, 5)
    path.write_bytes(header + directory.ljust(72, b"\0") + b"".join(content for _, content in blocks))


def write_omnic(path: Path) -> None:
    index = struct.pack("<BxII6x", 2, 400, 200) + struct.pack("<BxII6x", 3, 1000, 4 * len(AXIS))
    header = struct.pack("<4xIB3xB3xff", len(AXIS), 1, 17, AXIS[0], AXIS[-1])
    start = b"Spectral Data File".ljust(304, b"\0") + index.ljust(96, b"\0") + header.ljust(600, b"\0")
    path.write_bytes(start + SPECTRA[0].astype("<f4").tobytes())


def write_spc(path: Path, spectra: np.ndarray = SPECTRA) -> None:
    """Write integer data. The exponent is in the main header for one spectrum, and in each subheader otherwise."""
    is_multifile, exponent = len(spectra) > 1, 2
    flags = 4 if is_multifile else 0
    data = struct.pack("<BBBbIddIBB", flags, 0x4B, 0, exponent, len(AXIS), *AXIS[[0, -1]], len(spectra), 1, 2)
    data = data.ljust(512, b"\0")
    for number, values in enumerate(spectra):
        data += struct.pack("<BbHff20x", 0, exponent if is_multifile else 0, number, 5 * number, 5 * number + 5)
        data += (values * 2 ** (32 - exponent)).astype("<i4").tobytes()
    path.write_bytes(data)


def write_wdf(path: Path, collected: int = len(SPECTRA)) -> None:
    """A map of 2 × 3 positions."""

    def pack_block(name: bytes, content: bytes) -> bytes:
        return name + struct.pack("<IQ", 0, 16 + len(content)) + content

    header = bytes(44) + struct.pack("<IQQ4I", len(AXIS), len(SPECTRA), collected, 1, 1, len(AXIS), 2)
    coordinates = {3: np.repeat([0.0, 2.5], 3), 4: np.tile([10.0, 20.0, 30.0], 2)}
    origins = b"".join(struct.pack("<II16x", kind, 5) + values.tobytes() for kind, values in coordinates.items())
    path.write_bytes(
        pack_block(b"WDF1", header.ljust(496, b"\0"))
        + pack_block(b"DATA", SPECTRA.astype("<f4").tobytes())
        + pack_block(b"XLST", struct.pack("<II", 19, 1) + AXIS.astype("<f4").tobytes())
        + pack_block(b"ORGN", struct.pack("<I", len(coordinates)) + origins)
    )


def write_sp(path: Path) -> None:
    members = {
        35698: struct.pack("<2d", *AXIS[[0, -1]]),
        35701: struct.pack("<I", len(AXIS)),
        35703: b"\4\0cm-1",
        35704: b"\1\0A",
        35708: struct.pack("<I", 8 * len(AXIS)) + SPECTRA[0].tobytes(),
    }
    content = b"".join(struct.pack("<HI2x", kind, len(value) + 2) + value for kind, value in members.items())
    path.write_bytes(b"PEPE".ljust(44) + struct.pack("<HI", 120, len(content)) + content)


def write_rdml(path: Path) -> None:
    """Two targets in each of three wells, with melting curves."""

    def format_data(target: str, values: np.ndarray) -> str:
        amplification = "".join(f"<adp><cyc>{x}</cyc><fluor>{y}</fluor></adp>" for x, y in enumerate(values, 1))
        melting = "".join(f"<mdp><tmp>{x}</tmp><fluor>{y}</fluor></mdp>" for x, y in enumerate(values[:5], 60))
        return f'<data><tar id="{target}"/><cq>21.5</cq>{amplification}{melting}</data>'

    reactions = "".join(
        f'<react id="{well}"><sample id="liver"/>{format_data("Actb", pair[0])}{format_data("Il6", pair[1])}</react>'
        for well, pair in zip((1, 12, 14), SPECTRA.reshape(3, 2, -1), strict=True)
    )
    plate = "<pcrFormat><rows>8</rows><columns>12</columns><rowLabel>ABC</rowLabel></pcrFormat>"
    content = f'<sample id="liver"><type>unkn</type></sample><experiment><run id="Run">{plate}{reactions}</run>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export.xml", f'<rdml xmlns="http://www.rdml.org">{content}</experiment></rdml>')


def write_czi(path: Path, packed: bool = True, pixels: np.ndarray = PIXELS) -> None:
    """`pixels` has the axes of PIXELS, and for colour a last one of 8-bit BGR or BGRA samples."""

    def pack_segment(name: bytes, content: bytes) -> bytes:
        return struct.pack("<16sqq", name, len(content), len(content)) + content

    pixel_type = {(): 1, (3,): 3, (4,): 9}[pixels.shape[6:]]  # Gray16, Bgr24, Bgra32
    blocks, entries, first = b"", [], 32 + 512
    for index in np.ndindex(pixels.shape[:4]):
        extents = [(b"X", 0, pixels.shape[5]), (b"Y", 0, pixels.shape[4])]
        extents += [(axis, start, 1) for axis, start in zip((b"C", b"Z", b"T", b"S"), index[::-1], strict=True)]
        entry = struct.pack("<2siqii6xi", b"DV", pixel_type, first + len(blocks), 0, 6 if packed else 0, len(extents))
        entries.append(
            entry + b"".join(struct.pack("<4siifi", axis, start, size, 0, size) for axis, start, size in extents)
        )
        data = pixels[index].tobytes()
        if packed and pixels.itemsize == 2:
            data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2])
        elif packed:
            data = b"\1" + imagecodecs.zstd_encode(data)
        blocks += pack_segment(b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(data)) + entries[-1].ljust(240) + data)
    header = struct.pack("<ii40xiq", 1, 0, 0, first + len(blocks)).ljust(512, b"\0")
    directory = struct.pack("<i124x", len(entries)) + b"".join(entries)
    path.write_bytes(pack_segment(b"ZISRAWFILE", header) + blocks + pack_segment(b"ZISRAWDIRECTORY", directory))


def _pack_nd2_value(name: str, value: Any) -> bytes:
    label = bytes([len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, int):
        return b"\3" + label + struct.pack("<I", value)
    if isinstance(value, str):
        return b"\x08" + label + f"{value}\0".encode("utf-16-le")
    members = [("", element) for element in value] if isinstance(value, list) else list(value.items())
    content = b"".join(_pack_nd2_value(*member) for member in members)
    sizes = struct.pack("<IQ", len(members), 13 + len(label) + len(content))
    return b"\x0b" + label + sizes + content + bytes(8 * len(members))


def write_nd2(path: Path, taken: int = 12, pixels: np.ndarray = PIXELS, is_colour: bool = False) -> None:
    """`pixels` has the axes of PIXELS. With `is_colour`, its channels are the components of a single channel."""

    def pack_chunk(name: bytes, content: bytes) -> bytes:
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(content)) + name + content

    positions, times, depths, channels, height, width = pixels.shape
    depth_loop = {"eType": 4, "uLoopPars": {"uiCount": depths}}
    timing = {"uiCount": times, "dStart": 0, "dPeriod": 1, "dDuration": 3}
    time_loop = {"eType": 1, "uLoopPars": timing, "ppNextLevelEx": [depth_loop]}
    points = [{"dPosName": f"Well {number + 1}"} for number in range(positions)]
    sizes = {"uiWidth": width, "uiHeight": height, "uiComp": channels, "uiWidthBytes": 2 * width * channels}
    attributes = {**sizes, "uiBpcInMemory": 16, "uiBpcSignificant": 12, "uiSequenceCount": taken}
    loops = {"eType": 2, "uLoopPars": {"Points": points}, "ppNextLevelEx": [time_loop]}
    picture_planes = {"uiCount": 1 if is_colour else channels}
    contents = {
        b"ImageAttributesLV!": _pack_nd2_value("SLxImageAttributes", attributes),
        b"ImageMetadataLV!": _pack_nd2_value("SLxExperiment", loops),
        b"ImageMetadataSeqLV|0!": _pack_nd2_value("SLxPictureMetadata", {"sPicturePlanes": picture_planes}),
    }
    for number, frame in enumerate(pixels.reshape(-1, channels, height, width)[:taken]):
        contents[b"ImageDataSeq|%d!" % number] = bytes(8) + np.moveaxis(frame, 0, 2).tobytes()
    data, index = pack_chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, content in contents.items():
        index += name + struct.pack("<QQ", len(data), len(content))
        data += pack_chunk(name.ljust(4072, b"\0"), content)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(data))
    path.write_bytes(data + pack_chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index))


def write_lif(path: Path) -> None:
    def pack_text(content: str) -> bytes:
        return struct.pack("<BI", 0x2A, len(content)) + content.encode("utf-16-le")

    series, blocks = "", b""
    for number, pixels in enumerate(PIXELS):
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="12" NameOfMeasuredQuantity="" Min="0" '
            f'Max="4095" Unit="" LUTName="" IsLUTInverted="0" BytesInc="{channel * pixels.strides[2]}" BitInc="0"/>'
            for channel in range(pixels.shape[2])
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{code}" NumberOfElements="{pixels.shape[axis]}" Origin="0" Length="1" '
            f'Unit="" BytesInc="{pixels.strides[axis]}" BitInc="0"/>'
            for code, axis in ((1, 4), (2, 3), (3, 1), (4, 0))
        )
        series += (
            f'<Element Name="Series {number + 1}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{pixels.nbytes}" MemoryBlockID="Block{number}"/></Element>'
        )
        start = struct.pack("<BQ", 0x2A, pixels.nbytes) + pack_text(f"Block{number}")
        blocks += struct.pack("<II", 0x70, len(start)) + start + pixels.tobytes()
    root = f'<Element Name="Project"><Children>{series}</Children></Element>'
    header = pack_text(f'<LMSDataContainerHeader Version="2">{root}</LMSDataContainerHeader>')
    path.write_bytes(struct.pack("<II", 0x70, len(header)) + header + blocks)


def write_fcs(path: Path) -> None:
    with path.open("wb") as file:
        events = np.column_stack([7 * np.arange(len(VALUES)), VALUES])
        flowio.create_fcs(file, events.ravel().tolist(), ["Time", *TABLE.columns[1:]])


def write_hdf5(path: Path) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("run/values", data=VALUES, compression="gzip")
        file["run/Sample"], file["run/names"] = list(TABLE["Sample"]), list(TABLE.columns[1:])


def write_anndata(path: Path) -> None:
    with h5py.File(path, "w") as file:
        height, width = VALUES.shape
        file["X/data"], file["X/indices"] = VALUES.ravel(), np.tile(np.arange(width), height)
        file["X/indptr"] = width * np.arange(height + 1)
        file["X"].attrs.update({"shape": VALUES.shape, "encoding-type": "csr_matrix"})
        file["var/genes"], file["obs/cells"] = list(TABLE.columns[1:]), list(TABLE["Sample"])
        file["obs/Tissue/categories"], file["obs/Tissue/codes"] = ["liver", "lung"], np.arange(height) % 3 - 1
        file["obs/Reads/values"], file["obs/Reads/mask"] = 900 + np.arange(height) ** 2, np.arange(height) == 1
        file["var"].attrs["_index"] = "genes"
        file["obs"].attrs.update({"_index": "cells", "column-order": ["Tissue", "Reads"]})


def write_prism(path: Path) -> None:
    """Two data sets, in triplicate at six doses."""

    def format_column(tag: str, title: str, subcolumns: Any) -> str:
        cells = ("".join(f"<d>{value}</d>" for value in values) for values in subcolumns)
        return f"<{tag}><Title>{title}</Title>{''.join(f'<Subcolumn>{xml}</Subcolumn>' for xml in cells)}</{tag}>"

    columns = format_column("XColumn", "Dose", [2 ** np.arange(6)])
    columns += format_column("YColumn", "Control", VALUES[:6].T) + format_column("YColumn", "Treated", VALUES[6:].T)
    table = f'<Table XFormat="numbers" YFormat="replicates" TableType="XY"><Title>Response</Title>{columns}</Table>'
    path.write_text(f'<GraphPadPrismFile xmlns="http://graphpad.com/prism/Prism.htm">{table}</GraphPadPrismFile>')


def write_matlab(path: Path) -> None:
    run = {"values": VALUES, "Sample": list(TABLE["Sample"]), "names": TABLE.columns[1:].to_numpy(object)}
    scipy.io.savemat(path, {"run": run}, do_compression=True)


# File name -> (writer, data kind, item count).
BINARY_SAMPLES: dict[str, tuple[Callable[[Path], Any], str, int]] = {
    "opus.0": (write_opus, "curves", 1),
    "omnic.spa": (write_omnic, "curves", 1),
    "galactic.spc": (write_spc, "curves", 6),
    "renishaw.wdf": (write_wdf, "curves", 6),
    "perkinelmer.sp": (write_sp, "curves", 1),
    "qpcr.rdml": (write_rdml, "curves", 6),
    "zeiss.czi": (write_czi, "images", 6),
    "nikon.nd2": (write_nd2, "images", 6),
    "leica.lif": (write_lif, "images", 6),
    "table.parquet": (TABLE.to_parquet, "table", 12),
    "table.sav": (lambda path: pyreadstat.write_sav(TABLE, path), "table", 12),
    "table.rds": (lambda path: rdata.write_rds(path, TABLE.astype({"Sample": object})), "table", 12),
    "table.mat": (write_matlab, "table", 12),
    "table.h5": (write_hdf5, "table", 12),
    "table.h5ad": (write_anndata, "table", 12),
    "events.fcs": (write_fcs, "table", 12),
    "prism.pzfx": (write_prism, "table", 36),
}
