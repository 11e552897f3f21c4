"""The solver, the variance components and the residuals, against statsmodels and against dense algebra."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from oddsift.regression import components, covariance
from oddsift.regression.covariance import Covariance, Partition, Solution
from oddsift.regression.predictors import Predictor, Predictors
from oddsift.regression.response import MixedModel
from oddsift.regression.terms import EncodedTerm
from oddsift.regression.transforms import Resolution, Transform


def make_growth(seed, subject_count=12, visit_count=6):
    """Unbalanced: every seventh row is lost."""
    rng = np.random.default_rng(seed)
    subjects, visits = np.divmod(np.arange(subject_count * visit_count), visit_count)
    offsets, slopes = rng.normal(0, 3, subject_count), rng.normal(0, 0.8, subject_count)
    values = offsets[subjects] + slopes[subjects] * visits + rng.normal(0, 0.5, len(visits))
    frame = pd.DataFrame({"subject": subjects, "visit": visits.astype(float), "y": values})
    return frame[frame.index % 7 != 3].reset_index(drop=True)


def encode_growth_terms(frame):
    subjects, ones = frame["subject"].to_numpy(), np.ones((len(frame), 1))
    return [
        EncodedTerm(subjects, ones),
        EncodedTerm(subjects, frame[["visit"]].to_numpy()),
        EncodedTerm(frame["visit"].to_numpy().astype(int), ones),
    ]


@pytest.mark.parametrize("blocks", ["one", "subjects", "none"])
def test_every_partition_predicts_as_dense_algebra_does(blocks, monkeypatch):
    frame, ratios = make_growth(0), np.array([9.0, 0.7, 2.0])
    terms, values, row_count = encode_growth_terms(frame), frame["y"].to_numpy(), len(frame)
    codes, local_mask = {
        "one": (np.zeros(row_count, int), [True, True, True]),
        "subjects": (terms[0].codes, [True, True, False]),
        "none": (np.arange(row_count), [False, False, False]),
    }[blocks]
    monkeypatch.setattr(covariance, "choose_partition", lambda *_: Partition(codes, np.array(local_mask), 0))
    train_mask = ~np.isin(np.arange(row_count), [4, 5, 30])
    prediction = Solution(Covariance(terms, row_count), ratios, values, train_mask).predict()

    dense = np.eye(row_count) + 1e7  # the intercept
    for ratio, term in zip(ratios, terms, strict=True):
        dense += ratio * (term.codes[:, None] == term.codes) * (term.features @ term.features.T)
    for row in range(row_count):
        others = np.flatnonzero(train_mask & (np.arange(row_count) != row))
        weights = np.linalg.solve(dense[np.ix_(others, others)], dense[others, row])
        assert prediction.means[row] == pytest.approx(weights @ values[others], abs=1e-4)
        assert prediction.variances[row] == pytest.approx(dense[row, row] - weights @ dense[others, row], rel=1e-4)


def test_with_flat_priors_the_residuals_are_those_of_least_squares():
    frame = make_growth(1)
    influence = smf.ols("y ~ C(subject) * visit", frame).fit().get_influence()
    values, train_mask = frame["y"].to_numpy(), np.ones(len(frame), bool)
    equations = Covariance(encode_growth_terms(frame)[:2], len(frame))
    prediction = Solution(equations, np.full(2, 1e7), values, train_mask).predict()
    np.testing.assert_allclose(values - prediction.means, influence.resid_press, atol=1e-4)
    np.testing.assert_allclose(1 - 1 / prediction.variances, influence.hat_matrix_diag, atol=1e-5)
    assert prediction.df.sum() == pytest.approx(len(frame) - 24, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_without_the_sparsity_penalty_the_variance_components_are_those_of_reml(seed, monkeypatch):
    monkeypatch.setattr(components, "PARAMETERS", components.ComponentParameters(sparsity=0.0))
    frame = make_growth(seed)
    expected = smf.mixedlm("y ~ 1", frame, groups="subject", re_formula="1", vc_formula={"slope": "0 + visit"}).fit()
    equations, train_mask = Covariance(encode_growth_terms(frame)[:2], len(frame)), np.ones(len(frame), bool)
    fit = components.run_steps(equations, frame["y"].to_numpy(), train_mask, Transform(), np.ones(2), Resolution(0), 30)
    assert fit.noise_variance == pytest.approx(expected.scale, rel=0.01)
    np.testing.assert_allclose(
        fit.ratios * fit.noise_variance, [expected.cov_re.iloc[0, 0], *expected.vcomp], rtol=0.02
    )


def test_told_no_formula_it_predicts_a_fault_as_mixedlm_does_without_that_row():
    frame, fault_row = make_growth(4, subject_count=25), 40
    others = frame.drop(index=fault_row)
    reference = smf.mixedlm("y ~ visit", others, groups="subject", re_formula="~visit").fit()
    subject, visit = frame.loc[fault_row, ["subject", "visit"]]
    expected = (reference.fe_params.to_numpy() + reference.random_effects[subject].to_numpy()) @ [1, visit]
    frame.loc[fault_row, "y"] += 6
    visits = frame["visit"].to_numpy()
    columns = {"subject": Predictor(frame["subject"].to_numpy()), "visit": Predictor(visits.astype(int), visits)}
    result = MixedModel.fit(frame["y"].to_numpy(), Predictors(columns, len(frame)), {}).result
    assert result.predicted[fault_row, 0] == pytest.approx(expected, abs=0.2)
    assert np.abs(result.deviates).argmax() == fault_row
