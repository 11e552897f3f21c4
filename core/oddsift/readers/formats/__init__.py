"""The formats, by suffix. A new one is a module with a reading function, and a line in FORMATS.

A function takes a path and the ReadContext. It returns a Grid or a Block of cells, whose kind is then detected unless
the format has one, or the FileItems of the format's kind.
"""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from oddsift.readers.context import ReadContext
from oddsift.readers.sources import get_suffix


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    function: str  # "module.name", imported on first use
    kind: str | None = None

    def load(self, path: Path, context: ReadContext) -> Any:
        module, name = self.function.split(".")
        return getattr(import_module(f"{__name__}.{module}"), name)(path, context)


CELLS = Format((".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"), "delimited.read_cells")  # and any other
FORMATS = (
    CELLS,
    Format((".npy", ".npz"), "named_arrays.read_numpy"),
    Format((".parquet", ".pq"), "frames.read_parquet"),
    Format((".sav", ".zsav"), "frames.read_spss"),
    Format((".fcs",), "fcs.read_fcs", "table"),
    Format((".rds", ".rda", ".rdata"), "r_data.read_r"),
    Format((".mat",), "matlab.read_matlab"),
    Format((".h5", ".hdf5", ".hdf"), "hdf5.read_hdf5"),
    Format((".h5ad",), "anndata.read_anndata", "table"),
    Format((".pzfx",), "prism.read_prism", "table"),
    Format((".arff",), "arff.read_arff"),
    Format((".ts",), "series.read_ts", "curves"),
    Format((".jdx", ".dx", ".jcamp", ".jcm"), "jcamp.read_jcamp", "curves"),
    Format((".spa", ".spg"), "spectra.read_omnic", "curves"),
    Format((".spc",), "spectra.read_spc", "curves"),
    Format((".wdf",), "spectra.read_wdf", "curves"),
    Format((".sp",), "perkin_elmer.read_sp", "curves"),
    Format((".rdml", ".rdm"), "rdml.read_rdml", "curves"),
    Format((".tps",), "tps.read_tps", "shapes"),
    Format((".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".webp"), "pictures.read_picture", "images"),
    Format((".czi", ".nd2", ".lif"), "pictures.read_picture", "images"),
    Format((".graphml",), "graph_xml.read_graphml", "graphs"),
    Format((".gexf",), "graph_xml.read_gexf", "graphs"),
    Format((".gml",), "graph_text.read_gml", "graphs"),
    Format((".net", ".paj", ".pajek"), "graph_text.read_pajek", "graphs"),
    Format((".edgelist", ".edges", ".el", ".ncol"), "graph_text.read_edge_list", "graphs"),
)
TU_COLLECTION = Format((), "tu.read_collection", "graphs")
OPUS = Format((), "spectra.read_opus", "curves")  # its suffix counts the repeats: .0, .1 and so on
_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}


def detect_format(path: Path) -> Format:
    name = path.name
    if name.endswith("_A.txt") and path.with_name(name.removesuffix("A.txt") + "graph_indicator.txt").exists():
        return TU_COLLECTION
    suffix = get_suffix(path)
    if suffix[1:].isdecimal() and _has_signature(path, b"\n\n\xfe\xfe"):
        return OPUS
    return _BY_SUFFIX.get(suffix, CELLS)


def _has_signature(path: Path, signature: bytes) -> bool:
    """Return whether the file starts with `signature`. False if it cannot be opened; its reader reports why."""
    if not os.access(path, os.R_OK) or not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(signature)) == signature
