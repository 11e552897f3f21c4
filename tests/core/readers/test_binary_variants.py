"""Variants of the image, spectrum, qPCR and HDF5 formats that their specifications allow."""

import struct
import zipfile

import h5py
import numpy as np
import pytest
from scipy import sparse

import binary_samples
from binary_samples import AXIS, SPECTRA, VALUES
from oddsift.errors import OddsiftError
from oddsift.readers import read
from reader_samples import assert_is_curves, format_import_log

RGB = np.random.default_rng(0).integers(0, 8, (8, 12, 3), np.uint8) * np.array([30, 10, 1], np.uint8)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("sample_count", [3, 4])
def test_czi_colour_is_rgb_and_ignores_the_fourth_sample(tmp_path, packed, sample_count):
    stored = np.dstack([RGB[..., ::-1], np.zeros((8, 12), np.uint8)])[..., :sample_count]
    binary_samples.write_czi(tmp_path / "t.czi", packed, stored[None, None, None, None])
    np.testing.assert_array_equal(read(tmp_path / "t.czi").content.previews[0], RGB)


@pytest.mark.parametrize("is_colour", [False, True])
def test_nd2_colour_is_rgb_and_separate_channels_keep_their_order(tmp_path, is_colour):
    stored = np.broadcast_to(np.moveaxis(RGB, 2, 0).astype(np.uint16), (2, 3, 2, 3, 8, 12))
    binary_samples.write_nd2(tmp_path / "t.nd2", pixels=stored, is_colour=is_colour)
    np.testing.assert_array_equal(read(tmp_path / "t.nd2").content.previews[0], RGB[..., ::-1] if is_colour else RGB)


@pytest.mark.parametrize(
    ("flags", "plane_count", "w_step", "expected_w", "expected_z"),
    [
        (0x04, 2, 10, [1, 1, 1, 11, 11, 11], [0, 5, 10] * 2),
        (0x04, 3, 0, [1, 1, 9, 9, 25, 25], [0, 5] * 3),
        (0x14, 3, 10, [1, 1, 11, 11, 21, 21], [0, 5, 10, 15, 20, 25]),  # TORDRD
        (0x0C, 3, 10, [1, 1, 11, 11, 21, 21], [0, 5, 10, 15, 20, 25]),  # TRANDM
    ],
)
def test_spc_map_coordinates(tmp_path, flags, plane_count, w_step, expected_w, expected_z):
    binary_samples.write_spc(path := tmp_path / "t.spc")
    data = bytearray(path.read_bytes())
    data[0] = flags
    struct.pack_into("<If", data, 316, plane_count, w_step)
    for index in range(len(SPECTRA)):
        struct.pack_into("<f", data, 512 + index * (32 + 4 * len(AXIS)) + 24, (index + 1) ** 2)  # subwlevel
    path.write_bytes(data)
    dataset = read(path)
    assert (dataset.columns["W"].tolist(), dataset.columns["Z"].tolist()) == (expected_w, expected_z)
    assert_is_curves(dataset, AXIS[::-1], SPECTRA[:, ::-1])


def test_a_wdf_cut_anywhere_is_refused_or_complete_with_a_warning(tmp_path):
    binary_samples.write_wdf(path := tmp_path / "t.wdf")
    data = path.read_bytes()
    spectra_end = data.index(b"ORGN")
    assert not format_import_log(read(path), warnings_only=True)
    for size in range(spectra_end - 1, 500, -37):
        path.write_bytes(data[:size])
        with pytest.raises(OddsiftError, match="cut short"):
            read(path)
    for content in (data[:spectra_end], data[: spectra_end + 7], data[:-1], data + b"TEXT" + struct.pack("<IQ", 0, 99)):
        path.write_bytes(content)
        dataset = read(path)
        assert_is_curves(dataset, AXIS[::-1], SPECTRA[:, ::-1])
        assert "cut short" in format_import_log(dataset, warnings_only=True)


def write_rdml_with_marker(path, marker, count):
    """Add `marker` to the first `count` reactions of the target Il6."""
    binary_samples.write_rdml(path)
    with zipfile.ZipFile(path) as archive:
        text = archive.read("export.xml").decode()
    path.write_text(text.replace('<tar id="Il6"/>', f'<tar id="Il6"/>{marker}', count))
    return path


@pytest.mark.parametrize("marker", ["<excl>bubble</excl>", "<excl/>"])
def test_excluded_rdml_reactions_are_skipped_without_renaming_the_others(tmp_path, marker):
    dataset = read(write_rdml_with_marker(tmp_path / "t.rdml", marker, 3))
    assert list(dataset.ids) == ["A1 Actb", "A12 Actb", "B2 Actb"]
    assert_is_curves(dataset, np.arange(1, 26), SPECTRA[::2])
    assert [entry.name for entry in dataset.receipt.skipped] == ["A1 Il6", "A12 Il6", "B2 Il6"]
    assert ("bubble" in format_import_log(dataset)) == ("bubble" in marker)


def test_an_rdml_exclusion_of_false_excludes_nothing(tmp_path):
    assert len(read(write_rdml_with_marker(tmp_path / "t.rdml", "<excl>false</excl>", 1))) == 6


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize("declaration", ["_FillValue", "missing_value", "creation property"])
def test_hdf5_fill_values_are_missing_and_packed_values_are_scaled(tmp_path, dtype, declaration):
    fill_value = -32767 if dtype == "i2" else -999.9
    stored, expected = ((VALUES - 50) * 4).astype(dtype), VALUES.copy()
    stored[2, 1], expected[2, 1] = fill_value, np.nan
    with h5py.File(tmp_path / "t.h5", "w") as file:
        array = file.create_dataset("t", data=stored, fillvalue=fill_value if " " in declaration else None)
        array.attrs.update({"scale_factor": 0.25, "add_offset": [50.0], declaration: fill_value})
    np.testing.assert_array_equal(read(tmp_path / "t.h5").content.values, expected)


def test_hdf5_columns_take_the_names_rather_than_the_ids_or_types(tmp_path):
    counts = sparse.csc_array(VALUES.T)
    with h5py.File(tmp_path / "t.h5", "w") as file:
        matrix = file.create_group("matrix")
        matrix.update(data=counts.data, indices=counts.indices, indptr=counts.indptr, shape=counts.shape)
        matrix.create_group("features").update(
            feature_type=["Gene Expression"] * 3,
            genome_name=["mm10"] * 3,
            id=["ENSG7", "ENSG3", "ENSG5"],
            name=["Actb", "Gapdh", "Alb"],
        )
    table = read(tmp_path / "t.h5").content
    assert table.names == ("Actb", "Gapdh", "Alb")
    np.testing.assert_array_equal(table.values, VALUES)
