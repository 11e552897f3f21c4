"""Real exports, against the facts that come with them."""

import numpy as np
import pytest

from oddsift.errors import OddsiftError
from oddsift.readers import describe, read

LFQ = {"orientation": "columns", "measurements": "LFQ intensity", "missing": "0"}


@pytest.mark.parametrize(
    ("name", "options", "kind", "items", "points"),
    [
        ("raw/arff/BasicMotions_TRAIN.arff", {}, "curves", 40, 100),
        ("raw/image_tables/imagej_results.txt", {}, "table", 378, None),
        ("raw/image_tables/cellprofiler_Nuclei.csv", {}, "table", 82, None),
        ("raw/images", {}, "images", 15, None),
        ("raw/images/derived_stack_16bit.tif", {}, "images", 10, None),
        ("raw/instruments/absolute_q.csv", {}, "table", 32, None),
        ("raw/instruments/bmg_1536_partial.csv", {}, "table", 288, None),
        ("raw/instruments/immunospot.txt", {}, "table", 96, None),
        ("raw/instruments/luminex_stacked.csv", {}, "table", 12, None),
        ("raw/instruments/quantstudio_sections.txt", {}, "table", 96, None),
        ("raw/instruments/softmax_side_by_side.txt", {}, "table", 96, None),
        ("raw/binary/G11.fcs", {}, "table", 5785, None),
        ("raw/binary/PR2729_frameOrderCombinedScanTypes.lif", {}, "images", 8, None),
        ("raw/binary/example-timelapse.nd2", {}, "images", 53, None),
        ("raw/binary/exponential_decay.pzfx", {}, "table", 74, None),
        ("raw/binary/s_1_t_1_c_1_z_1.czi", {}, "images", 1, None),
        ("raw/binary/sysdata.rda", {}, "table", 344, None),
        ("raw/jcamp/o07.jdx", {}, "curves", 1, 8192),
        ("raw/landmarks/data.TPS", {}, "shapes", 3, 64),
        ("raw/maxquant/proteinGroups.txt.gz", {}, "table", 27, None),
        ("raw/maxquant/proteinGroupsMaxQuant1.txt", LFQ, "table", 9, None),
        ("raw/plate_reader/ACSINS_absorbance_timeformat_spectrum.txt", {}, "curves", 360, 51),
        ("raw/plate_reader/MD_SMP_absorbance_endpoint_example01.txt", {"block": 1}, "table", 96, None),
        ("raw/plate_reader/biotek_gen5_cp1252.txt", {}, "table", 96, None),
        ("raw/plate_reader/biotek_gen5_endpoint.txt", {}, "table", 96, None),
        ("raw/plate_reader/biotek_gen5_kinetic.txt", {}, "curves", 96, 6),
        ("raw/plate_reader/spectramax340_kinetic_partial_plate.txt", {}, "curves", 72, 3),
        ("raw/plate_reader/tecan_spark_kinetic.csv", {"block": 3}, "curves", 21, 48),
        ("raw/plate_reader/tecan_spark_layout.csv", {}, "table", 96, None),
        ("raw/qpcr/QS1_Standard_Curve.xlsx", {"sheet": "Amplification Data"}, "curves", 96, 40),
        ("raw/qpcr/QS7Pro_autoexport.xls", {"sheet": "Results"}, "table", 216, None),
        ("raw/qpcr/appbio_quantstudio_example04.txt", {"block": 2}, "curves", 6, 40),
        ("raw/spectrometer/FMNH6834.00000001.Master.Transmission", {}, "curves", 1, 3648),
        ("raw/spectrometer/J_MUR_MARS_17_0001.ttt", {}, "curves", 1, 1453),
        ("raw/spectrometer/RS-1.dpt", {}, "curves", 1, 3439),
        ("raw/spectrometer/avantes_export.ttt", {}, "curves", 1, 401),
        ("raw/spectrometer/flu1.txt", {}, "curves", 1, 181),
        ("raw/spectrometer/jazspec.jaz", {}, "curves", 1, 2048),
        ("raw/spectrometer/laser.txt.gz", {}, "curves", 84, 140),
        ("raw/spectrometer/official.csv", {}, "curves", 12, 1898),
        ("raw/spectrometer/paracetamol.txt", {}, "curves", 1, 4064),
        ("raw/spectrometer/shimadzu.TXT", {}, "curves", 45, 181),
        ("raw/spectrometer/ts.txt", {}, "curves", 100, 1024),
        ("raw/xls/header_0_sheet.xls", {}, "table", 3, None),
        ("curves/poblenou_nox/poblenou_nox.csv", {}, "curves", 115, 24),
        ("curves/ucr_DodgerLoopWeekend", {}, "curves", 158, 288),
        ("graphs/graph_formats/drosophila_left_adjacency.csv", {}, "graphs", 209, None),
        ("graphs/mouse_connectomes/adjacency", {}, "graphs", 9, None),
        ("graphs/tu_BZR", {}, "graphs", 405, None),
        ("shapes/outlines_bottles/bottles_long.csv", {}, "shapes", 40, 168),
        ("shapes/spirals/elastic_distances.csv", {}, "distances", 17, None),
        ("tables/impc_mouse/clinchem_dbn1.csv", {}, "table", 442, None),
    ],
)
def test_what_each_file_holds(public_data, name, options, kind, items, points):
    actual = describe(read(public_data / name, options))
    assert (actual["kind"], actual["items"], actual["points"]) == (kind, items, points)


@pytest.mark.parametrize(
    ("name", "total"),
    [
        *{"dupdec1.jdx": 258441.61, "dupinc1.jdx": 164.7604, "fixdec1.jdx": 248877.25, "fixinc2.jdx": 876.7803}.items(),
        *{"jtpolys.jdx": 1794.1583, "jtpolysd.jdx": 1797.3435, "LABCALC.DX": 2974.4248}.items(),
        *((f"o0{number}.jdx", 269810.46) for number in (1, 2, 3, 4, 5, 7)),
    ],
)
def test_jcamp_agrees_with_an_independent_decoder(public_data, name, total):
    assert read(public_data / "raw/jcamp" / name).content.values.sum() == pytest.approx(total, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        *{"file.0": 0.0864478, "sample1.spa": 0.1037489, "Witec-Map.spc": 1108.259, "depth.wdf": 6.063726}.items(),
        *{"spectra.sp": 0.03549294, "stepone_std.rdml": 0.9848659, "adata.h5ad": 0.5033333, "iris.sav": 3.4645}.items(),
    ],
)
def test_binary_files_agree_with_their_libraries(public_data, name, mean):
    assert read(public_data / "raw/binary" / name).content.values.mean() == pytest.approx(mean, rel=1e-6)


def test_growth_curves_with_their_layout(public_data):
    directory = public_data / "raw/plate_reader"
    dataset = read(directory / "tecan_spark_kinetic.csv", {"annotations": directory / "tecan_spark_layout.csv"})
    np.testing.assert_array_equal(dataset.content.values[0, 0, :3], [0.1074, 0.1144, 0.1218])
    assert (dataset.ids[0], dataset.columns["media"][0]) == ("C1", "M9")


@pytest.mark.parametrize(("name", "cause"), [("jcamp/pktab1.jdx", "peak table"), ("landmarks/allo2.tps", "12 points")])
def test_refused_with_the_cause(public_data, name, cause):
    with pytest.raises(OddsiftError, match=cause):
        read(public_data / "raw" / name)
