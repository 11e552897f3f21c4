"""The binary formats of instruments and of statistics programs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
import scipy.io

import binary_samples
from binary_samples import AXIS, BINARY_SAMPLES, PIXELS, SPECTRA, TABLE, VALUES
from oddsift.errors import OddsiftError
from oddsift.readers import limits, preview, read
from oddsift.readers.images import load_image
from reader_samples import assert_is_curves, assert_is_table, format_import_log

FORMAT_NAMES = {
    **{".0": "OPUS", ".spa": "OMNIC", ".spc": "SPC", ".wdf": "WDF", ".sp": "PerkinElmer", ".rdml": "RDML"},
    **{".czi": "CZI", ".nd2": "ND2", ".lif": "LIF", ".parquet": "Parquet", ".sav": "SPSS", ".rds": "R data"},
    **{".mat": "MATLAB", ".h5": "HDF5", ".h5ad": "AnnData", ".fcs": "FCS", ".pzfx": "Prism"},
}


def write_sample(directory, name, prefix=""):
    BINARY_SAMPLES[name][0](directory / f"{prefix}{name}")
    return directory / f"{prefix}{name}"


def assert_is_spectra(dataset, count):
    assert_is_curves(dataset, AXIS[::-1], SPECTRA[:count, ::-1])
    assert dataset.content.descending


@pytest.mark.parametrize(
    ("name", "label", "quantity"),
    [
        *(
            (name, "Wavenumber (1/cm)", "Absorbance")
            for name in ("opus.0", "omnic.spa", "galactic.spc", "perkinelmer.sp")
        ),
        ("renishaw.wdf", "Raman shift (1/cm)", "Intensity"),
    ],
)
def test_spectra_come_with_their_axis_and_units(tmp_path, name, label, quantity):
    dataset = read(write_sample(tmp_path, name))
    assert_is_spectra(dataset, BINARY_SAMPLES[name][2])
    assert (dataset.content.axis_label, dataset.content.channels) == (label, (quantity,))


def test_one_directory_may_hold_spectra_in_several_formats(tmp_path):
    for name in ("opus.0", "omnic.spa", "perkinelmer.sp"):
        write_sample(tmp_path, name, "plate[1] ")
    binary_samples.write_spc(tmp_path / "single.SPC", SPECTRA[:1])
    dataset = read(tmp_path)
    assert_is_curves(dataset, AXIS[::-1], np.tile(SPECTRA[0, ::-1], (4, 1)))
    assert not format_import_log(dataset, warnings_only=True)


def test_another_block_of_an_opus_file_can_be_chosen(tmp_path):
    assert preview(path := write_sample(tmp_path, "opus.0")).sheets == ("Absorbance", "Sample Spectrum")
    dataset = read(path, {"sheet": "Sample Spectrum"})
    assert_is_curves(dataset, AXIS[::-1], SPECTRA[1:2, ::-1])
    assert dataset.source.sheet == "Sample Spectrum"


def test_text_with_a_numbered_suffix_is_not_opus(tmp_path):
    TABLE.to_csv(tmp_path / "run.001", index=False)
    assert_is_table(read(tmp_path / "run.001"), TABLE)


def test_a_stopped_map_names_its_acquired_spectra_by_coordinates(tmp_path):
    binary_samples.write_wdf(tmp_path / "map.wdf", collected=4)
    dataset = read(tmp_path / "map.wdf")
    assert_is_spectra(dataset, 4)
    assert list(dataset.ids) == ["0, 10", "0, 20", "0, 30", "2.5, 10"]
    assert "4 of 6" in format_import_log(dataset, warnings_only=True)


def test_rdml_gives_a_curve_for_each_target_in_each_well(tmp_path):
    dataset = read(path := write_sample(tmp_path, "qpcr.rdml"))
    assert_is_curves(dataset, np.arange(1, 26), SPECTRA)
    assert list(dataset.ids) == [f"{well} {target}" for well in ("A1", "A12", "B2") for target in ("Actb", "Il6")]
    assert dataset.columns.iloc[1].tolist() == ["A1", "liver", "unkn", "Il6", 21.5]
    assert_is_curves(read(path, {"sheet": "Run, melting"}), np.arange(60, 65), SPECTRA[:, :5])


def average_pixels(pixels, axes):
    return np.moveaxis(pixels.mean(axis=axes).round().astype(np.uint16), -3, -1).reshape(-1, 8, 12, 2)


@pytest.mark.parametrize(("name", "position"), [("zeiss.czi", "Scene"), ("nikon.nd2", "Well"), ("leica.lif", "Series")])
def test_positions_times_depths_and_channels(tmp_path, name, position):
    alone = read(write_sample(tmp_path, name))
    assert list(alone.ids) == [f"{position} {number} t{time}" for number in (1, 2) for time in (1, 2, 3)]
    assert list(alone.columns["Time point"]) == [1, 2, 3] * 2
    write_sample(tmp_path, name, "z")
    in_directory = read(tmp_path)
    assert list(in_directory.ids[:2]) == [f"{name} {position} {number}" for number in (1, 2)]
    for images, expected in (
        (alone.content, average_pixels(PIXELS, 2)),
        (in_directory.content, average_pixels(PIXELS, (1, 2))),
    ):
        np.testing.assert_array_equal(images.previews[: len(expected)], expected, strict=True)
        np.testing.assert_array_equal(load_image(images.files[len(expected) - 1]), expected[-1], strict=True)


def test_an_uncompressed_czi(tmp_path):
    binary_samples.write_czi(tmp_path / "plain.czi", packed=False)
    np.testing.assert_array_equal(read(tmp_path / "plain.czi").content.previews, average_pixels(PIXELS, 2))


def test_the_frames_that_a_stopped_run_lacks_are_not_black_items(tmp_path):
    binary_samples.write_nd2(tmp_path / "stopped.nd2", taken=8)
    dataset = read(tmp_path / "stopped.nd2")
    np.testing.assert_array_equal(dataset.content.previews, average_pixels(PIXELS, 2)[:4])
    assert "lacks 4 frames" in format_import_log(dataset, warnings_only=True)


@pytest.mark.parametrize("suffix", ["parquet", "sav", "rds", "mat", "h5", "h5ad"])
def test_tables_alone_and_in_a_directory(tmp_path, suffix):
    assert_is_table(read(write_sample(tmp_path, f"table.{suffix}")), TABLE)
    write_sample(tmp_path, f"table.{suffix}", "second ")
    assert_is_table(read(tmp_path), pd.concat([TABLE, TABLE]))


def test_the_time_of_an_event_is_not_measured(tmp_path):
    dataset = read(write_sample(tmp_path, "events.fcs"))
    assert_is_table(dataset, TABLE.assign(Sample=range(1, 13)))
    assert dataset.annotations == ["Time"]


def test_anndata_has_its_observations_as_annotations_and_any_gene_as_a_measurement(tmp_path):
    with h5py.File(path := write_sample(tmp_path, "table.h5ad"), "r+") as file:
        del file["var/genes"], file["X"]
        file["var/genes"], file["X"] = ["ID2", "CAL1", "Actb"], VALUES // 30
    dataset = read(path)
    assert (dataset.content.names, dataset.annotations) == (("ID2", "CAL1", "Actb"), ["Tissue", "Reads"])
    assert dataset.columns["Tissue"][:3].fillna("").tolist() == ["", "liver", "lung"]
    np.testing.assert_array_equal(dataset.columns["Reads"][:3], [900, np.nan, 904])


def test_prism_gives_one_item_per_value(tmp_path):
    path = write_sample(tmp_path, "prism.pzfx")
    last = f"<d>{VALUES[-1, -1]}</d></Subcolumn></YColumn></Table>"
    text = path.read_text().replace(last, last.replace("<d>", '<d Excluded="1">'))
    path.write_text(re.sub(r"(\d)\.(\d+</d>)", r"\1,\2", text))
    dataset = read(path)
    np.testing.assert_array_equal(dataset.content.values[:, 0], VALUES.ravel()[:-1])
    assert dataset.columns.iloc[22].tolist() == ["Treated, 2, #2", "Treated", 2, 2, VALUES[7, 1]]
    assert dataset.annotations == ["Data set", "Dose", "Replicate"]
    assert "excluded in Prism: 1 value" in format_import_log(dataset, warnings_only=True)


def test_a_comma_in_a_prism_text_is_no_decimal_mark(tmp_path):
    path = write_sample(tmp_path, "prism.pzfx")
    sites = f"<YColumn><Title>Site</Title><Subcolumn>{'<d>Bath, UK</d>' * 6}</Subcolumn></YColumn></Table>"
    path.write_text(path.read_text().replace('"XY"', '"MultipleVariables"').replace("</Table>", sites))
    assert set(read(path).columns["Site"]) == {"Bath, UK"}


def test_the_errors_in_a_prism_table_of_means_are_no_replicates(tmp_path):
    path = write_sample(tmp_path, "prism.pzfx")
    path.write_text(path.read_text().replace('"replicates"', '"SDN"'))
    np.testing.assert_array_equal(read(path).content.values[:, 0], VALUES[:, 0])


def test_spss_codes_are_labels_and_its_missing_values_are_missing(tmp_path):
    frame = TABLE.assign(Diet=[1, 2] * 6)
    frame.loc[3, "Urea"] = -99
    labels = {"Diet": {1: "chow", 2: "fat"}, "Urea": {-99: "lost"}}
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels, missing_ranges={"Urea": [-99]})
    dataset = read(tmp_path / "t.sav")
    assert_is_table(dataset, frame.drop(columns="Diet").replace(-99, np.nan))
    assert dataset.columns["Diet"][:2].tolist() == ["chow", "fat"]


@pytest.mark.parametrize(
    ("whole", "damaged"),
    [
        (b"\2\0\0\0\xff\xff\xff\xff", b"\2\0\0\0\0\xff\xff\xff"),  # the width of a variable
        (b"\2\x08\5\0DIET", b"\2\x08\1\0DIET"),  # numbers in the format of text
        (b"\4\0\0\0\1\0\0\0\4", b"\4\0\0\0\1\0\0\0\x63"),  # the variable of some labels
        (b"m       \4male", b"\xff       \4male"),  # a labelled text
    ],
)
def test_corruption_that_would_crash_the_spss_library_is_rejected(tmp_path, whole, damaged):
    frame = pd.DataFrame({"Remark": ["none worth noting", ""], "Diet": [1, 2], "Sex": ["m", "f"]})
    labels = {"Diet": {1: "chow", 2: "fat"}, "Sex": {"m": "male", "f": "female"}}
    pyreadstat.write_sav(frame.assign(Mass=[20.5, 31.0]), path := tmp_path / "t.sav", variable_value_labels=labels)
    assert read(path).columns["Sex"].tolist() == ["male", "female"]
    path.write_bytes(path.read_bytes().replace(whole, damaged, 1))
    with pytest.raises(OddsiftError, match="damaged.*SPSS"):
        read(path)


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz"])
def test_an_r_workspace_offers_its_tables(tmp_path, compression):
    frame = TABLE.astype({"Sample": object}).assign(Diet=pd.Categorical(["1", "2"] * 6))
    rdata.write_rda(tmp_path / "w.RData", {"few": frame[:5], "fit": {"all": frame}}, compression=compression)
    dataset = read(tmp_path / "w.RData")
    assert_is_table(dataset, TABLE)
    assert dataset.source.sheet == "fit$all" and "“few”" in format_import_log(dataset, warnings_only=True)
    assert_is_table(read(tmp_path / "w.RData", {"sheet": "few"}), TABLE[:5])


@pytest.mark.parametrize("in_columns", [False, True])
def test_a_vector_along_a_matrix_is_its_axis(tmp_path, in_columns):
    arrays = {"spectra": SPECTRA.T if in_columns else SPECTRA, "wavenumber": AXIS, "batch": np.arange(6) // 3}
    scipy.io.savemat(tmp_path / "s.mat", arrays)
    dataset = read(tmp_path / "s.mat")
    assert_is_spectra(dataset, 6)
    assert (dataset.content.axis_label, dataset.annotations) == ("wavenumber", ["batch"])


def test_a_matlab_file_of_version_7_3(tmp_path):
    with h5py.File(tmp_path / "t.mat", "w", userblock_size=512) as file:
        file["values"] = VALUES.T
        file["values"].attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "t.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    np.testing.assert_array_equal(read(tmp_path / "t.mat").content.values, VALUES)


def test_an_unknown_element_in_a_matlab_file_is_refused(tmp_path):
    scipy.io.savemat(path := tmp_path / "t.mat", {"a": VALUES})
    data = bytearray(path.read_bytes())
    data[-VALUES.nbytes - 8] = 200
    path.write_bytes(data)
    with pytest.raises(OddsiftError, match="MATLAB.*no known type"):
        read(path)


@pytest.mark.parametrize("layout", ["columns", "records", "pandas"])
def test_other_layouts_of_a_table_in_hdf5(tmp_path, layout):
    ids, names = TABLE["Sample"].to_numpy("S"), TABLE.columns[1:].to_numpy("S")
    with h5py.File(tmp_path / "t.h5", "w") as file:
        if layout == "columns":
            file.update({"Sample": ids, **{name: TABLE[name] for name in TABLE.columns[1:]}})
        elif layout == "records":
            file["rows"] = np.rec.fromarrays([ids, *VALUES.T], names=list(TABLE.columns))
        else:
            frame = file.create_group("frame")
            frame.update(axis0=names, axis1=ids, block0_items=names[1:], block0_values=VALUES[:, 1:])
            frame.update(block1_items=names[:1], block1_values=VALUES[:, :1])
            frame.attrs.update(pandas_type="frame", nblocks=2)
    dataset = read(tmp_path / "t.h5")
    assert_is_table(dataset, TABLE[["Sample", *sorted(TABLE.columns[1:])]] if layout == "columns" else TABLE)


@pytest.mark.parametrize("way", ["link", "storage"])
def test_hdf5_external_links_are_rejected(tmp_path, way):
    other = write_sample(tmp_path, "table.h5")
    with h5py.File(tmp_path / "t.h5", "w") as file:
        if way == "link":
            file["values"] = h5py.ExternalLink(other, "run/values")
        else:
            file.create_dataset("values", (10, 10), "u1", external=[(other, 0, 100)])
    with pytest.raises(OddsiftError, match="other files"):
        read(tmp_path / "t.h5")


@pytest.mark.parametrize("name", BINARY_SAMPLES)
@pytest.mark.parametrize("fault", ["cut", "garbage"])
def test_a_damaged_file_is_refused_with_its_format(tmp_path, name, fault):
    data = (path := write_sample(tmp_path, name)).read_bytes()
    path.write_bytes(data[: len(data) * 6 // 10] if fault == "cut" else data[:4] + bytes(range(1, 256)) * 9)
    with pytest.raises(OddsiftError, match=f"{name}.*damaged.*{FORMAT_NAMES[path.suffix]}"):
        read(path)


@pytest.mark.parametrize("name", BINARY_SAMPLES)
def test_size_limits_are_enforced(tmp_path, monkeypatch, name):
    kind = BINARY_SAMPLES[name][1]
    limit = {"curves": "FILE_BYTES", "images": "PIXELS", "table": "CELLS"}[kind]
    monkeypatch.setattr(limits, limit, limits.Limit(20, "things"))
    with pytest.raises(OddsiftError, match="limit of 20 things"):
        read(write_sample(tmp_path, name))


def test_readers_import_lazily_and_need_no_module_excluded_from_the_bundle(tmp_path):
    build_spec = Path(binary_samples.__file__).with_name("oddsift.spec").read_text("utf-8")
    absent = re.search(r'UNUSED_MODULES = """(.*?)"""', build_spec, re.DOTALL)[1].split()
    TABLE.to_csv(tmp_path / "clean.csv")
    (tmp_path / "commas.csv").write_text(TABLE.to_csv(sep=";", decimal=","))
    paths = [str(write_sample(tmp_path, name)) for name in BINARY_SAMPLES]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({absent!r}))
from oddsift.readers import read
read({str(tmp_path / "clean.csv")!r})
print([name for name in ("clevercsv", "h5py", "rdata", "networkx", "pyarrow.parquet", "scipy") if name in sys.modules])
print([len(read(path)) for path in {[str(tmp_path / "commas.csv"), *paths]!r}])
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment, timeout=120
    )
    assert process.stdout.splitlines() == ["[]", str([12, *(count for *_, count in BINARY_SAMPLES.values())])], (
        process.stderr
    )


PRINT_ERRORS_SCRIPT = """
import sys
from oddsift.errors import OddsiftError
from oddsift.readers import read
for path in sys.argv[1:]:
    try:
        read(path)
    except OddsiftError as refusal:
        print(ascii(refusal))
"""


def test_corruption_that_would_hang_or_crash_the_hdf5_library_is_rejected(tmp_path):
    """Runs in a subprocess, so that a crash or a hang does not affect the other tests."""
    with h5py.File(tmp_path / "table.h5", "w") as file:
        file.update(values=VALUES, ids=TABLE["Sample"].tolist())
    faults = {
        "heap": (rb"(GCOL.{12}).{16}", rb"\1" + bytes(16)),  # its first object has no size
        "text": (rb"\x19\x01(\x01\x00\x10)", b"\x19\xf4\\1"),  # a type of varying length that is of no kind
    }
    paths = []
    for whole in (tmp_path / "table.h5", write_sample(tmp_path, "table.h5ad")):
        for name, (pattern, damage) in faults.items():
            paths.append(whole.with_stem(name))
            paths[-1].write_bytes(re.sub(pattern, damage, whole.read_bytes(), flags=re.DOTALL))
    paths.append(write_sample(tmp_path, "table.h5ad", "pointers "))
    with h5py.File(paths[-1], "r+") as file:
        file["X/indptr"][-2:] = [2**30, 0]
    command = [sys.executable, "-c", PRINT_ERRORS_SCRIPT, *paths]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=True)
    assert re.findall(r"damaged.* the (\w+) format", process.stdout) == [FORMAT_NAMES[path.suffix] for path in paths]
