"""Items are matched in a changed file, and never to those of another sheet."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from oddsift.data.following import match_datasets
from oddsift.project import Review
from oddsift.project.marks import merge_reviews, transfer_review


def create_mice(seed=0):
    values = np.random.default_rng(seed).normal(10, 1, (30, 3)).round(2)
    return pd.DataFrame(values, columns=["Weight", "Fat", "Lean"]).assign(Sex=["F", "M"] * 15)


def read_frame(frame, directory, **options):
    frame.to_csv(directory / "t.csv", index=False)
    return oddsift.read(directory / "t.csv", **options)


IDS = {"named": [f"M{n}" for n in range(30)], "repeated": [f"M{n // 3}" for n in range(30)], "numbered": None}


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("seed", range(3))
def test_items_are_matched_after_a_correction_an_added_row_a_removed_row_and_a_new_order(ids, seed, tmp_path):
    before = create_mice(seed) if ids is None else create_mice(seed).assign(Mouse=ids)
    after = pd.concat([before.drop(7), before[:1].assign(Weight=1.5, Fat=2.5, Lean=3.5).set_axis([99])]).sample(
        frac=1, random_state=seed
    )
    if ids:
        after.loc[99, "Mouse"] = "M99"
    after.loc[4, "Fat"] = 77.7
    changes = match_datasets(read_frame(before, tmp_path), read_frame(after, tmp_path))
    assert changes.successors.tolist() == after.index.get_indexer(before.index).tolist()
    assert (after.index[changes.changed].tolist(), after.index[changes.added].tolist()) == ([4], [99])


def test_in_a_single_column_a_corrected_value_is_matched_by_its_neighbours(tmp_path):
    before = pd.DataFrame({"pH": [7.1, 7.4, 7.2, 74.0, 7.3, 7.4, 7.0]})
    after = pd.DataFrame({"pH": [6.9, 7.1, 7.4, 7.2, 7.4, 7.3, 7.4, 7.0]})
    assert match_datasets(read_frame(before, tmp_path), read_frame(after, tmp_path)).successors.tolist() == [
        1,
        2,
        3,
        4,
        5,
        6,
        7,
    ]


def test_a_corrected_id_is_matched_but_another_mouse_in_its_row_is_not(tmp_path):
    before = create_mice().assign(Mouse=IDS["named"])
    after = before.copy()
    after.loc[3, "Mouse"], after.loc[8, ["Mouse", "Weight", "Fat", "Lean"]] = "M33", ["M88", 1.1, 2.2, 3.3]
    successors = match_datasets(read_frame(before, tmp_path), read_frame(after, tmp_path)).successors
    assert (successors[3], successors[8]) == (3, -1)


def test_sheets_that_reuse_ids_are_distinct_but_a_renamed_sheet_is_the_same(tmp_path):
    def read_workbook(name, **sheets):
        with pd.ExcelWriter(tmp_path / name) as writer:
            for title, seed in sheets.items():
                create_mice(seed).assign(Mouse=IDS["named"]).to_excel(writer, sheet_name=title, index=False)
        return [oddsift.read(tmp_path / name, sheet=title) for title in sheets]

    (day_1, day_2), (renamed, later) = (
        read_workbook("a.xlsx", Day1=1, Day2=2),
        read_workbook("b.xlsx", Monday=1, Day2=2, Day3=3)[::2],
    )
    assert (match_datasets(day_1, day_2).successors == -1).all() and (
        match_datasets(day_1, later).successors == -1
    ).all()
    assert match_datasets(day_1, renamed).unchanged == 30


def test_verdicts_on_rows_that_a_filter_hides_are_restored(tmp_path):
    everyone, females, males = (
        read_frame(create_mice(), tmp_path, **options) for options in ({}, {"where": "Sex=F"}, {"where": "Sex=M"})
    )
    review = Review(30)
    review.mark([2, 5], "exclude", "clot")
    seen = []
    for old, new in ((everyone, females), (females, males), (males, everyone)):
        review = transfer_review(review, old, new, match_datasets(old, new))
        seen.append((review.find_items_with_verdict("exclude").tolist(), len(review.absent)))
    assert seen == [([1], 1), ([2], 1), ([2, 5], 0)] and review.notes == {2: "clot", 5: "clot"}


def test_a_merge_keeps_both_sides_work():
    base = Review(4)
    base.mark([0], "unsure")
    ours, theirs = base.copy(), base.copy()
    ours.mark([0], "")
    ours.mark([1], "keep", "fine")
    theirs.mark([1, 2], "exclude", "clot")
    both = merge_reviews(base, ours, theirs)
    assert [both.verdict(item) for item in range(4)] == ["", "keep", "exclude", ""]
    assert both.note(1) == "fine Also marked “exclude” elsewhere. clot"
