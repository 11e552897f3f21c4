"""Corrupt, oversized and unreadable input gives a result or an OddsiftError that names it, and nothing else."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import tifffile
import xlwt
from PIL import Image

from binary_samples import BINARY_SAMPLES
from oddsift.errors import Cancelled, OddsiftError
from oddsift.readers import limits, preview, read
from oddsift.readers.options import KINDS, ORIENTATIONS
from reader_samples import create_ellipse, create_serum_table, create_spectra, format_csv_lines, write_text_file

AXIS, VALUES = create_spectra(6, 24)
GRAPH = nx.karate_club_graph().subgraph(range(9))
PIXELS = np.random.default_rng(0).integers(0, 255, (2, 16, 16), np.uint8)
LONG = pd.DataFrame({"id": np.repeat(list("abcdef"), 24), "time": np.tile(AXIS, 6), "y": VALUES.ravel()})
OUTLINES = pd.DataFrame(np.tile(create_ellipse(12), (3, 1)), columns=["x", "y"]).assign(
    shape=np.repeat(list("abc"), 12)
)
PLATE = [",1,2,3,4,5,6", *(f"{letter},0.1,0.5,0.2,0.7,0.3,0.{n}" for n, letter in enumerate("ABCD"))]


def write_xls_workbook(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for (row, column), value in np.ndenumerate(VALUES):
        sheet.write(row, column, value)
    book.save(path)


WRITERS = {
    "table.csv": lambda path: write_text_file(
        path, ["Title", *format_csv_lines(create_serum_table(8), sep=";", decimal=","), "Mean;1;2;3;4"]
    ),
    "aligned.txt": lambda path: write_text_file(path, create_serum_table(8).to_string()),
    "table.csv.gz": lambda path: create_serum_table(8).to_csv(path),
    "rows.csv": lambda path: pd.DataFrame(VALUES, columns=AXIS).to_csv(path),
    "columns.csv": lambda path: pd.DataFrame(VALUES.T, AXIS).add_prefix("s").to_csv(path, index_label="nm"),
    "long.csv": lambda path: LONG.to_csv(path, index=False),
    "shapes.csv": lambda path: OUTLINES.to_csv(path, index=False),
    "matrix.csv": lambda path: nx.to_pandas_adjacency(GRAPH).to_csv(path),
    "plate.csv": lambda path: write_text_file(path, PLATE),
    "book.xlsx": lambda path: create_serum_table(8).to_excel(path),
    "book.ods": lambda path: create_serum_table(8).to_excel(path),
    "old.xls": write_xls_workbook,
    "array.npy": lambda path: np.save(path, VALUES),
    "arrays.npz": lambda path: np.savez_compressed(path, X=VALUES, y=np.arange(6)),
    "series.ts": lambda path: write_text_file(path, ["@classLabel true a", "@data", "1,2,3:4,5,6:a", "3,2,1:4,5,?:a"]),
    "weka.arff": lambda path: write_text_file(
        path, ["@attribute a real", "@attribute b {x}", "@data", "1,x", "5,x", "?,x"]
    ),
    "spectrum.jdx": lambda path: write_text_file(
        path, "##TITLE=t\n##FIRSTX=8\n##LASTX=1\n##XYDATA=(X++(Y..Y))\n8A0KU\n5A6j9\n"
    ),
    "marks.tps": lambda path: write_text_file(
        path, ["LM=3", "0 0", "4 0", "0 2", "CURVES=1", "POINTS=1", "1 1", "SCALE=2"] * 2
    ),
    "graph.graphml": lambda path: nx.write_graphml(GRAPH, path),
    "graph.gexf": lambda path: nx.write_gexf(GRAPH, path),
    "graph.gml": lambda path: nx.write_gml(GRAPH, path),
    "graph.net": lambda path: nx.write_pajek(GRAPH, path),
    "graph.edgelist": lambda path: nx.write_edgelist(GRAPH, path),
    "image.png": lambda path: Image.fromarray(PIXELS[0]).save(path),
    "image.jpg": lambda path: Image.fromarray(PIXELS[0]).save(path),
    "stack.tif": lambda path: tifffile.imwrite(path, PIXELS, compression="zlib"),
    **{name: write for name, (write, _, _) in BINARY_SAMPLES.items()},
}
ROUNDS = int(os.environ.get("ODDSIFT_DAMAGE_ROUNDS", 24))


def corrupt_bytes(data, rng):
    start, end = sorted(rng.integers(len(data), size=2))
    changed = np.frombuffer(data, np.uint8).copy()
    changed[rng.integers(len(data), size=3)] = rng.choice([*b'\n\n,,;" -09e.', rng.integers(256)], 3)
    return [data[:start], data[end:], data[:start] + data[end:], data[:end] + data[start:], changed.tobytes()][
        rng.integers(5)
    ]


def check_result_or_error(path, options):
    shown = preview(path, options)
    if shown.refusal:
        assert path.name in str(shown.refusal)
    else:
        assert len(shown.dataset.ids) == len(shown.dataset.columns) > 0
        assert list(shown.dataset.roles) == list(shown.dataset.columns)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_corrupt_copies(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    assert len(read(path))
    data, rng = path.read_bytes(), np.random.default_rng(0)
    for _ in range(ROUNDS):
        path.write_bytes(corrupt_bytes(data, rng))
        check_result_or_error(path, {})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_wrong_options(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    rng, columns = np.random.default_rng(0), ["1", "2", "3"]
    choices = {
        **dict.fromkeys(("id", "axis", "measurements", "include", "ignore", "categories"), columns),
        **dict.fromkeys(("header_row", "last_row"), [1, 2, 3, 5, 900]),
        "orientation": list(ORIENTATIONS),
        "separator": ["tab", "space", "comma"],
        "where": ["1=a", "2>0"],
        "missing": ["0", "a"],
    }
    for _ in range(ROUNDS):
        options = {option: rng.choice(choices[option]) for option in rng.choice(list(choices), 2)}
        check_result_or_error(path, {"kind": rng.choice([None, *KINDS]), **options})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b",,,\n,,,\n", "empty"),
        (b"Sample,Mass\n", "No table"),
        (b"Dear all, the freezer is full.\nPlease clear your boxes, thank you, and label them.\nKim\n", "No table"),
        (np.random.default_rng(0).bytes(5000), "not text"),
        (bytes(500), "empty"),
        (b"%PDF-1.4 1 0 obj", "PDF"),
        (gzip.compress(b"a,b\n" * 1000)[:-20], "cut short"),
    ],
)
def test_content_that_is_not_data(tmp_path, content, cause):
    (tmp_path / "thing.csv").write_bytes(content)
    with pytest.raises(OddsiftError, match=f"thing.csv.*{cause}"):
        read(tmp_path / "thing.csv")


def test_absent_locked_and_empty(tmp_path, monkeypatch):
    with pytest.raises(OddsiftError, match="absent.csv.*does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(OddsiftError, match="no files"):
        read(tmp_path)

    def raise_permission_error(path):
        raise PermissionError

    monkeypatch.setattr(Path, "read_bytes", raise_permission_error)
    with pytest.raises(OddsiftError, match="t.csv.*locked"):
        read(write_text_file(tmp_path / "t.csv", format_csv_lines(create_serum_table())))


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("FILE_BYTES", "table.csv"),
        ("UNPACKED_BYTES", "table.csv.gz"),
        ("UNPACKED_BYTES", "book.xlsx"),
        ("CELLS", "table.csv"),
        ("CELLS", "book.ods"),
        ("PIXELS", "image.png"),
        ("PIXELS", "stack.tif"),
        ("NODES", "graph.net"),
        ("POINTS", "spectrum.jdx"),
        ("FILES", ""),
    ],
)
def test_each_limit_is_named(tmp_path, monkeypatch, limit, name):
    for written in filter(None, {name, "rows.csv", "long.csv", "plate.csv"}):
        WRITERS[written](tmp_path / written)
    unit = getattr(limits, limit).unit
    monkeypatch.setattr(limits, limit, limits.Limit(2, unit))
    with pytest.raises(OddsiftError, match=f"limit of 2 {unit}"):
        read(tmp_path / name)


def test_a_very_deep_directory_is_rejected(tmp_path):
    write_text_file(
        tmp_path.joinpath(*"d" * (limits.FOLDER_DEPTH.max_count + 1), "t.csv"), format_csv_lines(create_serum_table())
    )
    with pytest.raises(OddsiftError, match="100 folders within one another"):
        read(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_exceeding_free_memory_under_a_real_rlimit(tmp_path):
    write_text_file(tmp_path / "wide.csv", ["1," * 10_000, *["1,2"] * 15_000])
    script = f"""
import resource, sys, psutil
sys.path[:0] = {sys.path!r}
from oddsift.readers import preview
preview({str(write_text_file(tmp_path / "small.csv", format_csv_lines(create_serum_table())))!r})
cap = psutil.Process().memory_info().vms + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(ascii(preview({str(tmp_path / "wide.csv")!r}).refusal))
"""
    assert (
        "GB of memory"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60).stdout
    )


@pytest.mark.parametrize("name", ["table.csv", "book.xlsx", "graph.graphml", "stack.tif"])
def test_cancelling_passes_through_every_stage(tmp_path, name):
    for copy in "ab":
        WRITERS[name](tmp_path / f"{copy}{name}")
    stages = []
    read(tmp_path, progress=lambda *report: stages.append(report))
    for allowed in range(len(stages)):
        calls = iter(range(len(stages)))

        def progress(*report, calls=calls, allowed=allowed):
            if next(calls, allowed) >= allowed:
                raise Cancelled

        with pytest.raises(Cancelled):
            read(tmp_path, progress=progress)
