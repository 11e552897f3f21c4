import numpy as np
import pandas as pd
import pytest
from scipy.spatial import procrustes
from scipy.spatial.transform import Rotation

import oddsift
from engine_samples import get_flagged_indices, get_space_rows, make_dataset, run_analysis
from oddsift.analysis import explain
from oddsift.data import Shapes
from oddsift.kinds.shapes.elastic import compute_elastic_distances
from oddsift.kinds.shapes.procrustes import compute_procrustes_distances, normalise_shapes, resample_by_arc_length


def make_forms(shapes, closed):
    return normalise_shapes(np.array([resample_by_arc_length(points, closed) for points in shapes]))


def make_outline(turns, dent=0.0):
    angle = 2 * np.pi * turns
    radius = 1 + 0.3 * np.cos(3 * angle) + 0.15 * np.sin(2 * angle) - dent * np.exp(-(((turns - 0.5) / 0.03) ** 2))
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


@pytest.mark.parametrize("measure", [compute_elastic_distances, compute_procrustes_distances])
def test_position_size_rotation_speed_start_and_direction_play_no_part(measure):
    even = np.linspace(0, 1, 600, endpoint=False)
    moved = (
        7 * np.roll(make_outline(even**1.5), 170, axis=0)[::-1] @ Rotation.from_euler("z", 2).as_matrix()[:2, :2] + 40
    )
    first, *others = make_forms([make_outline(even), moved, make_outline(even, dent=0.5)], closed=True)
    same, dented = measure(first, np.array(others), True)
    assert same < 0.01 < 0.08 < dented


def test_a_turned_helix_is_the_same_but_its_mirror_image_is_not():
    angle = np.linspace(0, 9, 300)
    helix = np.column_stack([np.cos(angle), np.sin(angle), 0.3 * angle])
    first, *others = make_forms([helix, Rotation.random(rng=0).apply(helix), helix * [1, 1, -1]], closed=False)
    turned, mirrored = compute_elastic_distances(first, np.array(others), False)
    assert turned < 0.005 < 0.3 < mirrored


@pytest.mark.parametrize("bend", [0.6, 1.2])
def test_elastic_distance_follows_the_formula_for_a_bent_line(bend):
    """Against a straight line, each half is off by half the bend, and no warp can help."""
    bent = np.array([[-1, 0], [0, 0], [np.cos(bend), np.sin(bend)]])
    line, other = make_forms([np.array([[0.0, 0], [1, 0]]), bent], closed=False)
    assert compute_elastic_distances(line, other[None], False)[0] == pytest.approx(bend / 2, rel=0.02)


def test_warping_matches_a_corner_that_sits_elsewhere():
    """With legs of shares a, 1 - a and b, 1 - b, the best inner product is √(ab) + √((1 - a)(1 - b))."""
    first, second = make_forms(
        [np.array([[-fraction, 0], [0, 0], [0, 1 - fraction]]) for fraction in (0.5, 0.2)], closed=False
    )
    expected = np.arccos(np.sqrt(0.5 * 0.2) + np.sqrt(0.5 * 0.8))
    assert compute_elastic_distances(first, second[None], False)[0] == pytest.approx(expected, abs=0.02)


def test_procrustes_distance_equals_scipys():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(12, 3))
    second = first + rng.normal(0, 0.2, (12, 3))
    actual = compute_procrustes_distances(normalise_shapes(first), normalise_shapes(second[None]), False)[0]
    assert actual**2 == pytest.approx(procrustes(first, second)[2])


def test_a_dented_outline_is_flagged_and_its_dent_is_shown():
    rng, turns = np.random.default_rng(0), np.linspace(0, 1, 150, endpoint=False)
    shapes = [make_outline(turns, 0.5 * (item == 4)) * rng.normal(1, 0.02, 2) for item in range(12)]
    result = run_analysis(make_dataset(Shapes(tuple(shapes), closed=True), 12))
    detail = explain(result, 4).detail
    assert get_flagged_indices(result) == [4]
    assert 0 < detail.stretch.mean() < 0.25
    gaps = np.linalg.norm(detail.aligned[:, None] - detail.typical, axis=2).min(axis=1)
    assert detail.stretch[gaps.argmax()]


def test_a_misplaced_landmark_is_named():
    rng = np.random.default_rng(0)
    shapes = rng.normal(size=(8, 2)) + rng.normal(0, 0.02, (20, 8, 2))
    shapes[3, 5] += 1
    result = run_analysis(make_dataset(Shapes(tuple(shapes), landmarks=True), 20))
    assert get_flagged_indices(result) == [3]
    assert "landmark 6" in result.reasons[3]


def test_the_spirals_agree_with_the_authors_matrix_and_the_patients_are_flagged(public_data):
    spirals = oddsift.read(public_data / "shapes/spirals/drawings", where="7=1", coordinates=["1", "2"])
    expected = pd.read_csv(public_data / "shapes/spirals/elastic_distances.csv", index_col=0).to_numpy()
    actual = get_space_rows(spirals.content, "elastic")
    pairs = np.triu_indices(17, 1)
    assert (actual == actual.T).all() and not actual.diagonal().any()
    assert np.corrcoef(actual[pairs], expected[pairs])[0, 1] >= 0.99
    assert np.abs(actual - expected)[pairs].mean() <= 0.02
    assert get_flagged_indices(run_analysis(spirals)) == [15, 16]
