"""The settings of an analysis."""

from collections.abc import Mapping
from typing import Any

from oddsift.calibration import constants, pca_limits
from oddsift.data import Dataset
from oddsift.detectors import METHODS
from oddsift.detectors.base import DIMENSIONS
from oddsift.kinds.registry import KINDS
from oddsift.model import named_tests
from oddsift.results.result import SENSITIVITIES
from oddsift.schema.roles import ROLES
from oddsift.settings import Setting, resolve_settings

METHOD = Setting(
    "method",
    "Method",
    "How strangeness is measured. Automatic combines several ways and suits most data.",
    "choice",
    "auto",
    {"auto": "Automatic (recommended)"}
    | {name: detector.label for name, detector in METHODS.items()}
    | named_tests.LABELS,
)
GENERAL_SETTINGS = (
    Setting(
        "group",
        "Conditions",
        "Items that agree in these columns are replicates. Guessed unless given; “none” judges all items together.",
        "column",
    ),
    Setting("batch", "Batches", "Columns such as the day or the plate, whose levels may each be offset.", "column"),
    Setting("dose", "Dose", "The column of doses through which a curve is fitted, or “none”.", "column"),
    Setting(
        "series_axis",
        "Series along",
        "The column, such as the time, along which each group is a series without replicates, or “none”.",
        "column",
    ),
    Setting("order", "Run order", "The column that says in which order the items were measured, or “none”.", "column"),
    ROLES,
    Setting("tolerance", "Largest range", "Report replicates whose range is wider than this.", "number", minimum=0),
    Setting("tolerance_cv", "Largest CV (%)", "Report replicates whose CV is higher than this.", "number", minimum=0),
    Setting(
        "reference_where",
        "Learn only from",
        "Learn what is normal from some items alone, given as COLUMN=VALUE, such as Genotype=WT.",
        "text",
    ),
    Setting(
        "error_rate",
        "Error rate",
        "The share of flags that may be false: 0.05 unless set. Against a reference, the share of good items that may "
        "be flagged: 0.003 unless set.",
        "number",
        minimum=1e-6,
        maximum=constants.MAX_ERROR_RATE,
    ),
    Setting(
        "sensitivity",
        "Sensitivity",
        "Scales the error rate: 2 makes it ten times as high, and -2 a tenth.",
        "number",
        0.0,
        minimum=SENSITIVITIES[0],
        maximum=SENSITIVITIES[-1],
    ),
    Setting(
        "seed",
        "Random seed",
        "The same data and seed give the same ranking.",
        "integer",
        0,
        minimum=0,
        maximum=2**31 - 1,
    ),
)


def get_applicable_settings(dataset: Dataset, method: str | None = "auto") -> tuple[Setting, ...]:
    """Every setting that applies to this data under this method."""
    kind, method = KINDS[type(dataset.content)], METHOD.parse(method)
    choices = {"auto": "Automatic (recommended)", **kind.distances}
    distance = Setting("distance", "Compare by", "What makes two items alike.", "choice", "auto", choices)
    method_settings = (
        METHODS[method].settings if method in METHODS else (DIMENSIONS,) if method == pca_limits.NAME else ()
    )
    return (METHOD, *([distance] if kind.distances else []), *GENERAL_SETTINGS, *kind.settings, *method_settings)


def validate_settings(dataset: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return every applicable setting, validated. A setting in `given` that does not apply is an error."""
    return resolve_settings(get_applicable_settings(dataset, given.get("method")), given)


def merge_settings(
    dataset: Dataset, previous: Mapping[str, Any], changes: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return `changes` plus the `previous` settings that still apply, which may be of another method or release."""
    changes = changes or {}
    applicable = get_applicable_settings(dataset, {**previous, **changes}.get("method"))
    return validate_settings(
        dataset, {setting.name: previous.get(setting.name) for setting in applicable} | dict(changes)
    )
