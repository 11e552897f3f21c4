"""An item's key survives edits of its table, and matches nothing in another table with the same ids."""

import json

import numpy as np
import pandas as pd
import pytest

import oddsift
import window_samples
from oddsift.data.following import find_items, match_datasets
from oddsift.data.snapshot import create_item_keys
from oddsift.project import Review
from oddsift.project.marks import apply_marks, extract_marks, transfer_review
from oddsift.project.stored_snapshots import store_snapshot

ID_SCHEMES = {"unique": "M{0}", "repeated": "M{1}", "none": None}
each_id_scheme = pytest.mark.parametrize("id_format", ID_SCHEMES.values(), ids=ID_SCHEMES)


def create_frame(seed, id_format, row_count=40, column_count=3, decimal_count=3):
    values = np.random.default_rng(seed).normal(10, 1, (row_count, column_count)).round(decimal_count)
    frame = pd.DataFrame(values, columns=["Weight", "Fat", "Lean"][:column_count])
    if id_format:
        frame.insert(0, "Mouse", [id_format.format(index, index // 3) for index in range(row_count)])
    return frame


def read_frame(frame, directory, **options):
    frame.to_csv(directory / "table.csv", index=False)
    return oddsift.read(directory / "table.csv", **options)


@each_id_scheme
@pytest.mark.parametrize("row_count", [40, 5000])
def test_stored_keys_survive_a_correction_an_added_row_and_a_new_order(id_format, row_count, tmp_path):
    frame, items = create_frame(0, id_format, row_count), np.array([4, 7, row_count // 5, row_count - 1])
    old, review = read_frame(frame, tmp_path), Review(row_count)
    review.mark(items, "exclude")
    review.absent = tuple(extract_marks(review, old, items))
    marks = Review.from_record(json.loads(json.dumps(review.to_record()))).absent
    added = create_frame(1, id_format and "new{0}", 1).set_axis([-1])
    edited = pd.concat([frame.drop(7), added]).sample(frac=1, random_state=0)
    edited.loc[4, "Fat"] = 77.7
    moved = apply_marks(Review(row_count), marks, read_frame(edited, tmp_path))
    assert set(edited.index[moved.find_items_with_verdict("exclude")]) == set(items) - {7}
    assert [mark.name for mark in moved.absent] == [old.ids[7]]


def test_a_stored_key_is_small_whatever_the_size_of_its_table(tmp_path):
    (key,) = create_item_keys(read_frame(create_frame(0, "M{0}", 20_000), tmp_path), np.array([12_345]))
    assert len(json.dumps(store_snapshot(key.snapshot))) < 50_000


@each_id_scheme
@pytest.mark.parametrize("column_count, decimal_count", [(1, 0), (1, 1), (1, 2), (3, 0), (3, 3)])
def test_no_key_matches_in_a_new_run_with_the_same_ids(id_format, column_count, decimal_count, tmp_path):
    old, *runs = (
        read_frame(create_frame(seed, id_format, 40, column_count, decimal_count), tmp_path) for seed in range(9)
    )
    keys = create_item_keys(old, np.arange(len(old)))
    assert not any((find_items(keys, run) >= 0).any() or match_datasets(old, run).is_same_table for run in runs)


def test_blank_and_saturated_wells_do_not_make_two_plates_the_same(tmp_path):
    frames = [create_frame(seed, "M{0}", 96, 1) for seed in (0, 1)]
    for frame in frames:
        frame.loc[:39, "Weight"], frame.loc[56:, "Weight"] = 0.0, 40.0
    assert not match_datasets(*(read_frame(frame, tmp_path) for frame in frames)).is_same_table


def test_an_item_that_was_measured_again_or_exchanged_values_has_no_successor(tmp_path):
    frame = create_frame(0, "M{0}")
    edited = frame.copy()
    edited.iloc[3, 1:], edited.iloc[[8, 9], 1:] = [1.1, 2.2, 3.3], frame.iloc[[9, 8], 1:].to_numpy()
    assert match_datasets(read_frame(frame, tmp_path), read_frame(edited, tmp_path)).removed.tolist() == [3, 8, 9]


def test_row_numbers_under_a_filter_are_not_taken_for_ids(tmp_path):
    frame = create_frame(0, None).assign(Day=["a", "b"] * 20)
    old, new = (read_frame(rows, tmp_path, where="Day=a") for rows in (frame, frame.drop(31)))
    assert match_datasets(old, new).successors.tolist() == list(range(20))


def test_marks_on_one_id_in_two_tables_are_kept_apart(tmp_path):
    first, second, third = (read_frame(create_frame(seed, "M{0}"), tmp_path) for seed in range(3))
    review = Review(40)
    for old, new, verdict in ((first, second, "exclude"), (second, third, "keep")):
        review.mark([3], verdict)
        review = transfer_review(review, old, new, match_datasets(old, new))
    review = Review.from_record(review.to_record())
    for seed, verdict in enumerate(["exclude", "keep"]):
        revised = read_frame(create_frame(seed, "M{0}")[::-1], tmp_path)
        assert transfer_review(review, third, revised, match_datasets(third, revised)).verdict(36) == verdict


@pytest.mark.parametrize("kind", ["shapes", "images", "graphs"])
def test_files_of_a_directory_are_followed_when_one_is_deleted(kind, tmp_path):
    directory = getattr(window_samples, kind)(tmp_path)
    old = oddsift.read(directory)
    min(directory.iterdir()).unlink()
    assert match_datasets(old, oddsift.read(directory)).successors.tolist() == list(range(-1, len(old) - 1))


def test_nodes_are_followed_in_an_edited_network_and_not_in_another(tmp_path):
    def read_edges(seed, edge_count):
        pairs = np.random.default_rng(seed).integers(0, 40, (150, 2))[:edge_count]
        (tmp_path / "network.edgelist").write_text("".join(f"n{source} n{target}\n" for source, target in pairs))
        return oddsift.read(tmp_path / "network.edgelist")

    old = read_edges(0, 150)
    assert match_datasets(old, read_edges(0, 149)).unchanged == len(old) - 2
    assert not match_datasets(old, read_edges(1, 150)).is_same_table
