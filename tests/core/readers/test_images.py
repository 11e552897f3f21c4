import unicodedata

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from oddsift.errors import OddsiftError
from oddsift.readers import read
from oddsift.readers.images import load_image
from reader_samples import format_import_log, write_text_file

RNG = np.random.default_rng(0)
PIXELS_16_BIT = RNG.integers(1000, 40_000, (20, 30, 6)).astype(np.uint16)
COLOUR = RNG.integers(0, 256, (20, 30, 3)).astype(np.uint8)
PLANES = np.moveaxis(PIXELS_16_BIT, 2, 0)

SAVED = {
    "grey.png": (PIXELS_16_BIT[..., :1], lambda path: Image.fromarray(PIXELS_16_BIT[..., 0]).save(path)),
    "deep colour.png": (
        PIXELS_16_BIT[..., :3],
        lambda path: path.write_bytes(imagecodecs.png_encode(PIXELS_16_BIT[..., :3].copy())),
    ),
    "colour.BMP": (COLOUR, lambda path: Image.fromarray(COLOUR).save(path)),
    "float.tif": (
        PIXELS_16_BIT[..., :1] / np.float32(7),
        lambda path: tifffile.imwrite(path, PIXELS_16_BIT[..., 0] / np.float32(7)),
    ),
    "packed.tif": (
        PIXELS_16_BIT[..., :1],
        lambda path: tifffile.imwrite(path, PIXELS_16_BIT[..., 0], compression="lzw", byteorder=">"),
    ),
    "channels.tif": (PIXELS_16_BIT, lambda path: tifffile.imwrite(path, PLANES, imagej=True, metadata={"axes": "CYX"})),
    "pages.tif": (PIXELS_16_BIT, lambda path: tifffile.imwrite(path, PLANES)),
    "planar.tif": (
        PIXELS_16_BIT,
        lambda path: tifffile.imwrite(path, PLANES, photometric="minisblack", planarconfig="separate"),
    ),
    "contiguous.tif": (
        PIXELS_16_BIT,
        lambda path: tifffile.imwrite(path, PIXELS_16_BIT, photometric="minisblack", planarconfig="contig"),
    ),
    "unlabelled.tif": (PIXELS_16_BIT, lambda path: tifffile.imwrite(path, PIXELS_16_BIT)),
    "depths.tif": (
        PIXELS_16_BIT.mean(axis=2, keepdims=True).round().astype(np.uint16),
        lambda path: tifffile.imwrite(path, PLANES, imagej=True, metadata={"axes": "ZYX"}),
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_pixels_keep_their_type_and_values(tmp_path, name):
    expected, save = SAVED[name]
    for copy in "ab":
        save(tmp_path / f"{copy} {name}")
    images = read(tmp_path).content
    assert len(images.files) == 2
    np.testing.assert_array_equal(images.previews[0], expected, strict=True)
    np.testing.assert_array_equal(load_image(images.files[1]), expected, strict=True)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_palettes_and_transparency_are_resolved(tmp_path, suffix):
    paletted = Image.fromarray(COLOUR).quantize(16)
    paletted.save(tmp_path / f"a.{suffix}")
    alpha = np.full((20, 30), 255, np.uint8)
    alpha[:5] = 0
    Image.fromarray(np.dstack([COLOUR, alpha])).save(tmp_path / f"b.{suffix}")
    first, second = read(tmp_path).content.previews
    np.testing.assert_array_equal(first, paletted.convert("RGB"))
    np.testing.assert_array_equal(second, np.where(alpha[..., None], COLOUR, 255))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    image = Image.fromarray(COLOUR)
    image.getexif()[274] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=image.getexif())
    np.testing.assert_array_equal(read(tmp_path / f"a.{suffix}").content.previews[0], ImageOps.exif_transpose(image))


def test_a_single_stack_has_its_pages_as_items(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", PLANES)
    dataset = read(tmp_path / "stack.tif")
    assert list(dataset.ids) == [f"Page {number}" for number in range(1, 7)]
    np.testing.assert_array_equal(load_image(dataset.content.files[4]), PIXELS_16_BIT[..., 4:5])


def test_a_directory_in_natural_order_with_corrupt_and_unrelated_files(tmp_path):
    for name in ("treated/img10.png", "treated/img2.png", "control/img1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(np.full((300, 600), 77, np.uint8)).save(tmp_path / name)
    (tmp_path / "cut.png").write_bytes((tmp_path / "control/img1.png").read_bytes()[:100])
    for name in ("Thumbs.db", "._img1.png", "labels.csv"):
        write_text_file(tmp_path / name, "x")
    dataset = read(tmp_path)
    assert list(dataset.ids) == ["control/img1.png", "treated/img2.png", "treated/img10.png"]
    assert list(dataset.columns["Folder"]) == ["control", "treated", "treated"]
    assert {entry.name for entry in dataset.receipt.skipped} == {"cut.png", "labels.csv"}
    assert "Skipped" in format_import_log(dataset, warnings_only=True)
    np.testing.assert_array_equal(dataset.content.previews[0], np.full((64, 128, 1), 77))
    assert (dataset.content.low, dataset.content.high) == (0, 255)


def test_one_hot_pixel_or_image_does_not_set_the_scale(tmp_path):
    for number in range(8):
        pixels = RNG.integers(1000, 3000, (100, 100)).astype(np.uint16) * (20 if number == 3 else 1)
        pixels[5, 5] = 65_535
        tifffile.imwrite(tmp_path / f"{number}.tif", pixels)
    images = read(tmp_path).content
    assert (images.low, images.high) == pytest.approx((1000, 3000), abs=20)


@pytest.mark.parametrize("fault", ["cut", "loop"])
def test_a_stack_with_a_broken_chain_of_pages_is_refused(tmp_path, fault):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, PLANES, metadata=None, compression="zlib")
    with tifffile.TiffFile(path) as tiff:
        second, fourth, link = tiff.pages[1].offset, tiff.pages[3].offset, tiff.pages.next_page_offset
    data = path.read_bytes()
    path.write_bytes(data[:fourth] if fault == "cut" else data[:link] + second.to_bytes(4, "little") + data[link + 4 :])
    with pytest.raises(OddsiftError, match="stack.tif.*damaged"):
        read(path)


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accented_file_names_match_a_sample_sheet(tmp_path, stored, typed):
    names = ["Müller.png", "été.png"]
    (tmp_path / "images").mkdir()
    for name in names:
        Image.fromarray(COLOUR).save(tmp_path / "images" / unicodedata.normalize(stored, name))
    sheet = write_text_file(tmp_path / "sheet.csv", unicodedata.normalize(typed, "File,Age\nété.png,7\nMüller.png,9\n"))
    dataset = read(tmp_path / "images", {"annotations": sheet})
    assert (list(dataset.ids), list(dataset.columns["Age"])) == (names, [9, 7])


RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)
RED = np.full((8, 8, 3), (200, 30, 30), np.uint8)
GREEN_PALETTE = np.stack([np.zeros(65536), np.arange(65536), np.zeros(65536)]).astype(np.uint16)
COLOUR_TYPES = {
    "16 bits under a palette": (RAMP, {"photometric": "palette", "colormap": GREEN_PALETTE}, RAMP),
    "cmyk": (np.full((8, 8, 4), (0, 217, 217, 55), np.uint8), {"photometric": "separated"}, RED),
    "ycbcr": (np.full((8, 8, 3), (81, 99, 213), np.uint8), {"photometric": "ycbcr", "subsampling": (1, 1)}, RED),
    "ycbcr in jpeg": (RED, {"photometric": "rgb", "compression": "jpeg"}, RED),
    "opaque alpha": (np.dstack([RAMP] * 3 + [RAMP | 65535]), {"photometric": "rgb"}, np.dstack([RAMP] * 3)),
    "4 bits": ((RAMP % 16).astype(np.uint8), {"bitspersample": 4}, (RAMP % 16 * 17).astype(np.uint8)),
    "1 bit": (RAMP % 2 == 0, {"photometric": "miniswhite"}, (RAMP % 2 * 255).astype(np.uint8)),
    "12 bits from white": (RAMP, {"photometric": "miniswhite", "bitspersample": 12}, 4095 - RAMP),
}


@pytest.mark.parametrize("name", COLOUR_TYPES)
def test_the_colour_types_of_tiff(tmp_path, name):
    stored, style, expected = COLOUR_TYPES[name]
    tifffile.imwrite(tmp_path / "a.tif", stored, metadata=None, **style)
    actual = read(tmp_path / "a.tif").content.previews[0]
    np.testing.assert_allclose(actual, np.atleast_3d(expected), atol=1 if "ycbcr" in name else 0, strict=True)


@pytest.mark.parametrize("pixels", [COLOUR, COLOUR[..., 0], PIXELS_16_BIT[..., 0]])
def test_the_transparent_colour_of_a_png_becomes_white(tmp_path, pixels):
    key = pixels[0, 0].tolist()
    Image.fromarray(pixels).save(tmp_path / "a.png", transparency=tuple(key) if pixels.ndim == 3 else key)
    layered = np.atleast_3d(pixels)
    expected = np.where((layered == key).all(axis=2, keepdims=True), np.iinfo(pixels.dtype).max, layered)
    np.testing.assert_array_equal(read(tmp_path / "a.png").content.previews[0], expected)


def test_grey_animations_stay_grey(tmp_path):
    first, second = (Image.fromarray(COLOUR[..., index] // 2 * 2) for index in (0, 1))
    for copy in "ab":
        first.save(tmp_path / f"{copy}.gif", save_all=True, append_images=[second])
    expected = (COLOUR[..., :2] // 2).sum(axis=2, keepdims=True)
    np.testing.assert_array_equal(read(tmp_path).content.previews, [expected, expected])


def test_the_positions_of_an_ome_tiff_are_items_with_their_channels(tmp_path):
    positions = PLANES.reshape(3, 2, 20, 30)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for number, channels in enumerate(positions, 1):
            tiff.write(channels, metadata={"axes": "CYX", "Name": f"well {number}"})
    dataset = read(tmp_path / "a.ome.tif")
    assert list(dataset.ids) == ["well 1", "well 2", "well 3"]
    np.testing.assert_array_equal(list(map(load_image, dataset.content.files)), np.moveaxis(positions, 1, 3))
