"""Batches, plate effects and separate populations."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from finding_samples import ANALYTES, of_kind, only, plate, sd, sera, spectra, told


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def test_a_small_odd_batch_is_one_finding_and_a_fault_inside_it_is_flagged(rng):
    table = sera(rng, 90).assign(Site=rng.permutation(np.repeat(["Leeds", "Porto", "Graz"], [44, 38, 8])))
    members = np.flatnonzero(table["Site"] == "Graz")
    table.loc[members, "Ferritin"] *= 0.5
    table.loc[members[2], "Urea"] += 9 * sd("Urea")
    result = oddsift.scan(table)
    (batch,) = result.findings
    assert batch.items.tolist() == members.tolist() and "Site Graz" in batch.text and batch.columns == ("Ferritin",)
    assert members[result.flagged[members]].tolist() == [members[2]]


def test_a_gross_batch_is_found_among_few_items(rng):
    table = sera(rng, 9)[["Specimen", "Urea", "Sodium"]].assign(Operator=[*"PQR"] * 3)
    table.loc[table["Operator"] == "Q", "Urea"] += 20 * sd("Urea")
    assert only(table, "batch").facts["level"] == "Q"


def test_one_of_many_days_must_be_odd_among_days_that_all_vary(rng):
    days = rng.permutation(np.repeat(np.arange(20), 6))
    table = sera(rng, 120).drop(columns="Measured on").assign(Day=[f"d{day}" for day in days])
    table["Albumin"] += sd("Albumin") * rng.normal(0, 1, 20)[days]
    assert told(table) == []
    table.loc[days == 13, "Albumin"] += 9 * sd("Albumin")
    assert only(table, "batch").facts["level"] == "d13"


def test_a_batch_that_holds_the_flags(rng):
    table = sera(rng, 200).assign(Instrument=rng.permutation(np.resize([f"AU{at}" for at in range(8)], 200)))
    for item, name in zip(np.flatnonzero(table["Instrument"] == "AU5"), ANALYTES, strict=False):
        table.loc[item, name] += 8 * sd(name)
    batch = only(table, "batch")
    assert batch.facts["held"] >= 5 and "Instrument AU5" in batch.text


def test_batches_that_only_the_names_tell(rng, tmp_path):
    names = [f"Run{run}_{at}" for run in (1, 2, 3) for at in range(1, 9)]
    table = sera(rng, 24)[["Urea"]].assign(Specimen=names)
    table.loc[8:15, "Urea"] += 8 * sd("Urea")
    table.to_csv(tmp_path / "sera.csv", index=False)
    assert only(tmp_path / "sera.csv", "batch").facts["level"] == "Run2"


def test_spectra_from_one_instrument(rng):
    instruments = rng.permutation(np.resize(["Cary", "Jasco", "Lambda"], 45))
    batch = only(spectra(rng, 45, 0.15 * (instruments == "Jasco")).assign(Instrument=instruments), "batch")
    assert batch.facts["level"] == "Jasco"


def test_omics_samples_from_one_run(rng):
    runs = rng.permutation(np.resize(["first", "second", "third"], 24))
    means = rng.lognormal(5, 1.5, 300) * np.exp(np.outer(runs == "third", rng.normal(0, 0.5, 300)))
    table = pd.DataFrame(rng.poisson(means * rng.lognormal(0, 0.15, means.shape))).add_prefix("gene")
    table.insert(0, "Library", [f"L{at}" for at in range(24)])
    table.insert(1, "Batch", runs)
    assert only(table, "batch").facts["level"] == "third"


@pytest.mark.parametrize(
    ("shape", "effect", "words"),
    [
        ((16, 24), lambda row, column: -400 * ((row % 15 == 0) | (column % 23 == 0)), "edge"),
        ((6, 8), lambda row, column: 900 * ((row % 5 == 0) | (column % 7 == 0)), "edge"),
        ((8, 12), lambda row, column: 800 * (row == 0), "row A"),
        ((8, 12), lambda row, column: -900 * (column == 6), "column 7"),
        ((8, 12), lambda row, column: 70 * column, "left to right"),
    ],
)
def test_plate_effects(rng, shape, effect, words):
    table, row, column = plate(rng, *shape)
    assert told(table) == []
    table["Luminescence"] += effect(row, column)
    assert words in only(table, "plate").text


def test_labelled_controls_at_the_edge_are_no_plate_effect(rng):
    table, _, column = plate(rng, 8, 12)
    table["Content"] = np.select([column == 0, column == 11], ["Blank", "Positive control"], "Compound")
    table["Luminescence"] *= np.select([column == 0, column == 11], [0.02, 3], 1)
    assert told(table) == []


@pytest.mark.parametrize(("count", "members"), [(30, 8), (120, 55), (900, 70)])
def test_a_population_is_told_with_what_sets_it_apart(rng, count, members):
    table, chosen = sera(rng, count), np.sort(rng.choice(count, members, replace=False))
    table.loc[chosen, ["Urea", "Lactate"]] += [7 * sd("Urea"), -6 * sd("Lactate")]
    cluster = only(table, "cluster")
    assert cluster.items.tolist() == chosen.tolist() and set(cluster.columns) == {"Urea", "Lactate"}


def test_a_population_that_differs_in_one_of_many_measurements(rng):
    table, chosen = pd.DataFrame(rng.normal(50, 2, (100, 25))).add_prefix("Marker "), rng.random(100) < 0.4
    table.loc[chosen, "Marker 9"] += 18
    assert only(table, "cluster").columns == ("Marker 9",)


def test_a_population_of_spectra(rng):
    chosen = rng.random(60) < 0.3
    assert only(spectra(rng, 60, 0.3 * chosen), "cluster").items.tolist() == np.flatnonzero(chosen).tolist()


def test_tails_zeros_and_answers_are_no_populations(rng):
    columns = {"Titre": rng.lognormal(0, 1.5, 150), "Dry mass": rng.uniform(1, 9, 150), "Smoker": rng.random(150) < 0.3}
    columns["Toxin"] = (rng.random(150) < 0.8) * rng.lognormal(3, 0.3, 150)
    assert of_kind(oddsift.scan(pd.DataFrame(columns).astype(float)), "cluster") == []


def nested_study(seed, odd_by, subject="Versuchsobjekt", numbered_afresh=False):
    """Three treatments, six subjects each, measured in triplicate."""
    rng = np.random.default_rng(seed)
    subjects = rng.normal(0, 4, 18) + odd_by * (np.arange(18) == 2)
    values = np.repeat([100, 140, 70], 18) + subjects.repeat(3) + rng.normal(0, 2, 54)
    labels = [f"x{number % 6 if numbered_afresh else number}" for number in range(18)]
    return pd.DataFrame({"Kur": np.repeat(list("PQR"), 18), subject: np.repeat(labels, 3), "Wert": values.round(1)})


@pytest.mark.parametrize("layout", [{}, {"subject": "Mouse", "numbered_afresh": True}])
def test_a_subject_whose_replicates_agree_is_set_against_the_others_of_its_condition(layout):
    for seed in range(4):
        odd, clean = (oddsift.scan(nested_study(seed, odd_by, **layout)).findings for odd_by in (60, 0))
        (finding,) = [each for each in (*odd, *clean) if each.check in ("subject", "batch")]
        assert finding in odd and finding.positions == (7, 8, 9) and "the 5 others" in finding.text


def test_wells_that_were_read_many_times_make_no_plate_effect(rng):
    table, _, _ = plate(rng, 4, 6)
    reads = pd.concat([table.assign(Step=f"step {step}") for step in "abcdefghij"], ignore_index=True)
    reads["Luminescence"] *= rng.normal(1, 0.002, len(reads))
    assert "plate" not in [finding.check for finding in oddsift.scan(reads, group="Step").findings]


def test_a_day_on_which_only_the_diluted_samples_were_wrong(rng):
    days = np.repeat(pd.date_range("2024-01-08", periods=16).strftime("%Y-%m-%d"), 12)
    table = sera(rng, 192)[["Specimen", "Sodium"]].assign(Date=days, Preparation=["neat", "neat", "diluted"] * 64)
    table.loc[(days == "2024-01-15") & (table["Preparation"] == "diluted"), "Sodium"] -= 10 * sd("Sodium")
    assert only(table, "batch").facts["level"] == "2024-01-15"


def test_a_large_table_says_that_it_was_checked_on_a_sample(rng):
    table = pd.DataFrame({"Mass": rng.normal(50, 2, 21_000).round(2)})
    notes = [
        [note.text for note in oddsift.scan(rows).notes if "Drifts" in note.text] for rows in (table, table[:2000])
    ]
    assert [len(texts) for texts in notes] == [1, 0] and "21,000" in notes[0][0]
