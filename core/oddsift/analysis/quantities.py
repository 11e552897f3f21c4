"""One number for each item, to follow over the run order, across batches or over a plate."""

from dataclasses import dataclass

import numpy as np

from oddsift.analysis.caching import get_or_compute
from oddsift.checks.context import format_curve_point
from oddsift.data import Curves, Table
from oddsift.data.labels import encode_levels
from oddsift.design.levels import combine_codes
from oddsift.design.run_order import may_have_an_order
from oddsift.model.check_inputs import build_feature_matrix, resolve_design
from oddsift.regression.arcsinh import apply_transforms, fit_arcsinh_transforms, invert_transforms
from oddsift.regression.effects import Factor, median_polish
from oddsift.results.design_texts import format_column_names
from oddsift.results.result import Result

SCORE = "Score (higher is stranger)"
FEWEST_FOR_LIMITS = 5


@dataclass(frozen=True, eq=False)
class Quantity:
    name: str
    label: str  # the name, and what was allowed for
    values: np.ndarray  # (items,)
    reference: np.ndarray  # the known values of the items that define what is normal; empty without a reference


def quantities(result: Result) -> dict[str, np.ndarray]:
    """By name: a table's measurements, or else statistics, places on the map and the points that findings name."""
    content = result.pool.content
    features = build_feature_matrix(content, result.embedding, result.shares)
    found = dict(zip(features.labels, features.values.T, strict=True))
    if isinstance(content, Curves):
        for channel, point in (each.facts["point"] for each in result.findings if "point" in each.facts):
            found[format_curve_point(content, channel, point)] = content.values[:, channel, point]
    elif type(content) is Table and not features.are_cells:
        found |= {name: content.values[:, at] for at, name in enumerate(content.names) if name not in content.levels}
    return found | {SCORE: result.scores}


def quantity(result: Result, name: str | None, allowing_for: tuple[str, ...] = ()) -> Quantity:
    """As it would be without the differences between the levels of those columns. An unknown name gives the first."""
    offered = quantities(result)
    name = name if name in offered else next(iter(offered))
    values, label = offered[name], name
    if name == SCORE:
        return Quantity(name, label, values, np.zeros(0))
    if allowing_for:
        values, label = (
            _adjusted(result, values, allowing_for),
            f"{name}, allowing for {format_column_names(allowing_for)}",
        )
    has_reference = bool(result.reference_name or result.settings.get("reference_where"))
    reference = values[result.learned_from & ~np.isnan(values) & has_reference]
    return Quantity(
        name, label, values[: len(result)], reference if len(reference) >= FEWEST_FOR_LIMITS else values[:0]
    )


def conditions_of(result: Result) -> tuple[str, ...]:
    """The columns whose levels are meant to differ."""
    return resolve_design(result.dataset, result.design).grouping


def has_run_order(result: Result) -> bool:
    return get_or_compute(result, "has run order", lambda: may_have_an_order(result.dataset, result.settings))


def _adjusted(result: Result, values: np.ndarray, columns: tuple[str, ...]) -> np.ndarray:
    """An item without a fellow in its group stays as it was measured."""
    codes = {name: encode_levels(result.pool, name)[0] for name in columns}
    conditions = [codes.pop(name) for name in conditions_of(result) if name in codes]
    groups = Factor(combine_codes(np.array(conditions, int).reshape(-1, len(values)).T))
    transforms = fit_arcsinh_transforms(values[:, None])
    scaled = apply_transforms(transforms, values[:, None])
    learned = np.where(result.learned_from[:, None], scaled, np.nan)
    expected = median_polish(learned, groups, [Factor(each) for each in codes.values()])
    is_known = groups.sums(~np.isnan(learned))[groups.codes] > 1
    if not is_known.any():
        return values
    return invert_transforms(transforms, np.where(is_known, scaled - expected + np.median(expected[is_known]), scaled))[
        :, 0
    ]
