"""Matrices whose rows are features and whose columns are the samples."""

import numpy as np
import pandas as pd
import pytest

import oddsift

SAMPLES = [f"{strain}_{number}" for strain in ("wt", "ko") for number in range(1, 7)]


def counts(seed=0, genes=1500, differing=150):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(4, 1.8, (genes, 1)) * rng.uniform(0.7, 1.4, len(SAMPLES))
    means[:differing, 6:] *= rng.lognormal(0, 1, (differing, 1))
    return pd.DataFrame(rng.poisson(rng.gamma(30, means / 30)), [f"g{gene}" for gene in range(genes)], SAMPLES)


@pytest.fixture
def scan(tmp_path):
    def saved_and_scanned(matrix, heading="Gen"):
        matrix.rename_axis(heading).to_csv(tmp_path / "matrix.tsv", sep="\t")
        return oddsift.scan(tmp_path / "matrix.tsv")

    return saved_and_scanned


def odd(result):
    return result.dataset.ids[result.flagged].tolist()


@pytest.mark.parametrize("heading", ["gene_id", "Gen", ""])
def test_the_samples_are_the_items_and_two_strains_are_no_fault(heading, scan):
    result = scan(counts(), heading)
    assert result.dataset.ids.tolist() == SAMPLES and odd(result) == []


def test_a_failed_library_is_told_by_its_total(scan):
    matrix = counts()
    matrix["wt_4"] = np.random.default_rng(1).binomial(matrix["wt_4"], 0.001)
    result = scan(matrix)
    assert odd(result) == ["wt_4"] and "thousandth of the usual signal" in result.reasons[3]


def test_a_library_that_one_gene_swamps_is_found(scan):
    matrix = counts()
    matrix.loc["g7", "ko_5"] = 50 * matrix["ko_5"].sum()
    assert odd(scan(matrix)) == ["ko_5"]


@pytest.mark.parametrize("scale", [lambda values: values, lambda values: np.log2(values + 1).round(3)])
def test_a_degraded_sample_is_found_in_counts_and_in_their_logarithms(scale, scan):
    matrix = counts(2)
    matrix["ko_2"] = (matrix["ko_2"] * np.random.default_rng(3).lognormal(0, 0.6, len(matrix))).round()
    assert odd(scan(scale(matrix), "gene")) == ["ko_2"]


def test_a_proteomics_export_gives_its_intensities_and_a_run_that_lost_proteins(scan):
    rng = np.random.default_rng(4)
    intensities = (rng.lognormal(17, 2, (600, 1)) * rng.lognormal(0, 0.25, (600, 12))).round()
    intensities[rng.random(intensities.shape) < 0.05] = 0
    intensities[intensities[:, 8] < np.median(intensities[:, 8]), 8] = 0
    matrix = pd.DataFrame(intensities, [f"P{10000 + row}" for row in range(600)], SAMPLES)
    peptides = pd.DataFrame(rng.poisson(6, (600, 12)), matrix.index, SAMPLES)
    result = scan(peptides.add_prefix("Peptides ").join(matrix.add_prefix("LFQ intensity ")), "Protein IDs")
    assert result.dataset.ids.tolist() == SAMPLES and odd(result) == ["ko_3"]
    assert "half as many" in result.reasons[8]


def test_two_swapped_samples_are_named_where_a_tenth_of_the_genes_differ(scan):
    assert not scan(counts()).findings
    result = scan(counts().rename(columns={"wt_2": "ko_3", "ko_3": "wt_2"}))
    assert {finding.text for finding in result.findings} == {
        "ko_3 is named as one of ko, but looks like wt.",
        "wt_2 is named as one of wt, but looks like ko.",
    }


def test_a_mixture_of_two_groups_is_told_from_a_swap(scan):
    matrix, rng = counts(differing=400), np.random.default_rng(1)
    matrix["wt_2"] = rng.binomial(matrix["wt_2"], 0.5) + rng.binomial(matrix["ko_1"], 0.5)
    (finding,) = scan(matrix.drop(columns="ko_1")).findings
    assert finding.text == "wt_2 is named as one of wt, but lies between that and ko, as a mixture would."
