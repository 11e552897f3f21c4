from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import oddsift
from engine_samples import get_flagged_indices, make_dataset, run_analysis
from oddsift import OddsiftError, image_model
from oddsift.analysis import compare_methods, explain
from oddsift.cache import Cache
from oddsift.data import ImageFile, Images
from oddsift.examples import EXAMPLES
from oddsift.kinds.images.network import ImageNetwork
from oddsift.kinds.images.pixels import to_rgb
from oddsift.readers.images import load_image

FAULTS = ("Out of focus", "Saturated", "Empty", "Unevenly lit")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """DINOv2-small's architecture with seeded weights, and the directory that it is saved in."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    network = Dinov2Model(Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518, layerscale_value=0.5))
    directory = tmp_path_factory.mktemp("dinov2")
    network.save_pretrained(directory)
    return network.eval(), directory


def write_frames(directory, count=14, seed=0, spot=3):
    rng = np.random.default_rng(seed)
    directory.mkdir(exist_ok=True)
    for item in range(count):
        pixels = rng.normal(1500, 40, (160, 200)) + 8 * np.arange(200)
        pixels[15:30, 160:180] -= 1800 * (item == spot)
        Image.fromarray(pixels.astype(np.uint16)).save(directory / f"{item:02d}.png")
    return directory


@pytest.mark.parametrize("distance", ["auto", "pixels"])
def test_a_small_defect_in_16_bit_images_is_flagged_and_located(tmp_path, distance):
    result = oddsift.scan(write_frames(tmp_path / "frames"), distance=distance)
    heat = explain(result, 3).detail.heat
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert get_flagged_indices(result) == [3]
    assert distance == "pixels" or result.types[3] == "structural"
    assert row in (1, 2) and column in (12, 13, 14)
    assert "top right" in result.reasons[3]


def degrade_image(pixels, fault):
    """`pixels` is (height, width), from 0 to 1."""
    noise = np.random.default_rng(0).normal(0, 0.002, pixels.shape)
    return {
        "Out of focus": gaussian_filter(pixels, 3) + noise,
        "Saturated": pixels / np.quantile(pixels, 0.8),
        "Empty": np.quantile(pixels, 0.05) + noise,
        "Unevenly lit": pixels * np.linspace(1, 0.2, pixels.shape[1]),
    }[fault]


def assert_first_and_named(clean_images, fault):
    pixels = [degrade_image(clean_images[0], fault), *clean_images[1:]]
    previews = tuple((65535 * image.clip(0, 1)).astype(np.uint16)[..., None] for image in pixels)
    result = run_analysis(make_dataset(Images((ImageFile(""),) * len(pixels), previews, 0.0, 65535.0), len(pixels)))
    assert get_flagged_indices(result) == [0]
    assert result.reasons[0].startswith(f"{fault}: ")
    assert not result.reasons[1:].str.startswith(FAULTS).any()


@pytest.mark.parametrize("count", [8, 24])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_plain_fault_is_flagged_and_named(fault, count):
    clean_images = EXAMPLES["cell_images"].make().content.previews
    assert_first_and_named(
        [image[..., 0] / 4095 for image in (clean_images[:9] + clean_images[10:22] + clean_images[23:])[:count]], fault
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_plain_fault_of_a_real_micrograph_is_flagged_and_named(public_data, fault):
    paths = sorted((public_data / "images/microscopy_timelapse_16bit").glob("*.tif"))
    assert_first_and_named([load_image(ImageFile(str(path)))[::2, ::2, 0] / 65535 for path in paths], fault)


def test_what_all_images_share_is_no_fault():
    rng = np.random.default_rng(0)
    pixels = gaussian_filter(rng.normal(size=(12, 64, 64, 1)), (0, 2, 2, 0)) * 100 + np.linspace(30, 330, 64)[:, None]
    result = run_analysis(
        make_dataset(Images((ImageFile(""),) * 12, tuple(pixels.clip(0, 255).astype(np.uint8)), 0.0, 255.0), 12)
    )
    assert not result.reasons.str.startswith(FAULTS).any()


def test_without_the_model_the_descriptors_are_said_to_be_used():
    assert any("built-in descriptors" in note.text for note in run_analysis(EXAMPLES["cell_images"].make()).notes)


def test_a_result_serves_as_a_reference_once_its_files_are_gone(tmp_path):
    good = oddsift.scan(write_frames(tmp_path / "good", seed=1, spot=None))
    for path in (tmp_path / "good").iterdir():
        path.unlink()
    assert get_flagged_indices(oddsift.scan(write_frames(tmp_path / "new", count=5), reference=good)) == [3]


@pytest.mark.parametrize("channels", [1, 2, 3, 7])
def test_any_channels_are_shown_on_the_sets_scale(channels):
    assert to_rgb(np.full((2, 2, channels), 3000, np.uint16), 1000, 5000).tolist() == [[[128] * 3] * 2] * 2


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-3), (True, 0.05)])
def test_the_forward_pass_equals_transformers(model, bfloat16, tolerance):
    import torch

    network, directory = model
    image = np.random.default_rng(0).normal(size=(224, 224, 3)).astype(np.float32)
    with torch.no_grad():
        expected = network(torch.from_numpy(image).permute(2, 0, 1)[None]).last_hidden_state[0].numpy()
    threads = torch.get_num_threads()
    with ImageNetwork(directory, bfloat16) as image_network:
        np.testing.assert_allclose(image_network.tokens(image), expected, atol=tolerance)
    assert torch.get_num_threads() == threads


def test_an_installed_model_is_the_default_and_its_features_are_cached(model, monkeypatch):
    cells = EXAMPLES["cell_images"].make()
    subsample = replace(cells.content, files=cells.content.files[:5], previews=cells.content.previews[:5])
    cells, quick = replace(cells, content=subsample, ids=cells.ids[:5], columns=cells.columns[:5]), []
    with pytest.raises(OddsiftError, match="not installed"):
        run_analysis(cells, {"distance": "model"})
    image_model.install(folder=model[1])
    first = run_analysis(cells, on_preliminary=quick.append)
    assert any("DINOv2" in note.text for note in first.notes)
    assert quick[0].preliminary and not first.preliminary
    monkeypatch.delattr(ImageNetwork, "tokens")
    np.testing.assert_array_equal(run_analysis(cells).scores, first.scores)


def test_a_result_from_before_the_model_was_installed_keeps_working(model, tmp_path):
    earlier = oddsift.scan(write_frames(tmp_path / "good", count=8, seed=1, spot=None))
    image_model.install(folder=model[1])
    np.testing.assert_array_equal(compare_methods(earlier)[0].q, earlier.q)
    assert "whole" in run_analysis(earlier.dataset).pool.content.features
    for path in (tmp_path / "good").iterdir():
        path.unlink()
    np.testing.assert_array_equal(run_analysis(earlier.dataset, cache=Cache(earlier.fitted)).scores, earlier.scores)
    assert get_flagged_indices(oddsift.scan(write_frames(tmp_path / "new", count=5), reference=earlier)) == [3]


def test_a_folder_without_the_model_is_refused(tmp_path):
    with pytest.raises(OddsiftError, match="config.json"):
        image_model.install(folder=tmp_path)
