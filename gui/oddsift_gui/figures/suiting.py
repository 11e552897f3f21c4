"""Predicates for which figures apply to a result, shared by the window and the report. None of them fits a model."""

from oddsift.analysis.groups import get_groups
from oddsift.analysis.series import get_series_layout
from oddsift.data import Curves, Profiles, Table
from oddsift.data.design import RUN_ORDER
from oddsift.model.check_inputs import resolve_design
from oddsift.results.design_texts import MAX_REPLICATE_GROUP_SIZE
from oddsift.results.result import Result
from oddsift_gui.figures.thumbnails import has_thumbnails

MAX_FEW_MEASUREMENT_COUNT = 3  # with more measurements, no single one represents an item
MIN_SECOND_DIMENSION_RATIO = 1e-6  # explained variance ratio


def get_measurements(result: Result) -> dict[int, str]:
    """Return the names of the numeric columns of a `Table` by column index; empty for other content."""
    table = result.pool.content
    return (
        {index: name for index, name in enumerate(table.names) if name not in table.levels}
        if type(table) is Table
        else {}
    )


def get_series_measurements(result: Result) -> dict[int, str]:
    layout = get_series_layout(result)
    return {index: name for index, name in get_measurements(result).items() if not layout or name != layout.axis_column}


def has_map(result: Result) -> bool:
    return bool(result.shares[1] > MIN_SECOND_DIMENSION_RATIO)


def has_pattern(result: Result) -> bool:
    """Whether an orthogonal distance exists, which requires more than one dimension."""
    return len(get_measurements(result)) != 1 or has_map(result)


def has_gallery(result: Result) -> bool:
    """Curves have thumbnails too, but are easier to compare when overlaid."""
    return has_thumbnails(result.dataset.content) and not isinstance(result.dataset.content, Curves)


def has_samples(result: Result) -> bool:
    return isinstance(result.pool.content, Profiles)


def has_groups(result: Result) -> bool:
    return bool(get_measurements(result) and resolve_design(result.dataset, result.design))


def has_replicates(result: Result) -> bool:
    """Doses need not have replicates, and large groups with many measurements count as populations."""
    if not (has_groups(result) and result.design.grouping) or has_unreplicated_factors(result):
        return False
    if (layout := get_series_layout(result)) and layout.axis_column not in result.design.grouping:
        return False
    size = len(result.groups) / max(result.groups.max() + 1, 1)
    return bool(size > 1 and (size <= MAX_REPLICATE_GROUP_SIZE or has_few_grouped_measurements(result)))


def has_doses(result: Result) -> bool:
    return has_groups(result) and result.on_curves


def has_series(result: Result) -> bool:
    return has_groups(result) and get_series_layout(result) is not None


def has_series_design(result: Result) -> bool:
    """The design's groups are series, and not replicates."""
    return has_groups(result) and bool(result.design.series_axis)


def has_unreplicated_factors(result: Result) -> bool:
    """Most combinations of the factors occur once, as in a response surface, so no group holds replicates."""
    factors = result.additive_factors
    return has_groups(result) and bool(factors) and get_groups(result).labels.shape[1] < len(factors)


def has_residuals(result: Result) -> bool:
    """A project does not store the regression, so a result from one may have residuals if it has predictors."""
    if result.schema is None:
        return has_groups(result) or (bool(get_measurements(result)) and not is_one_column(result))
    regression = result.regression
    return bool(get_measurements(result) and regression and (regression.responses or regression.conditional))


def has_few_grouped_measurements(result: Result) -> bool:
    """Whether the items are grouped and have few measurements, so that each is best shown among its replicates."""
    is_grouped = has_groups(result) and bool(result.design.grouping) and not has_unreplicated_factors(result)
    return is_grouped and has_few_measurements(result)


def has_comparable_neighbours(result: Result) -> bool:
    """In a design with few measurements, items are alike in value only by chance."""
    return not (
        has_few_grouped_measurements(result) or (has_unreplicated_factors(result) and has_few_measurements(result))
    )


def has_few_measurements(result: Result) -> bool:
    return len(get_measurements(result)) <= MAX_FEW_MEASUREMENT_COUNT


def is_one_column(result: Result) -> bool:
    """Whether the data is one measurement without a design, and so has no map."""
    return not has_pattern(result) and not has_groups(result)


def has_run_order_predictor(result: Result) -> bool:
    """Whether any measurement is predicted from the run order, as in an instrument log."""
    conditional = result.regression.conditional if result.regression else None
    return bool(conditional and any(RUN_ORDER in response.columns for response in conditional.responses))


def is_measurement_pair(result: Result) -> bool:
    """Whether there are exactly two ungrouped measurements, for which a map would only hide the units."""
    return not has_groups(result) and len(get_measurements(result)) == 2
