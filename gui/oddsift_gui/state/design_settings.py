"""The settings that describe the design, and the changes to them that the window offers."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from oddsift.data import Dataset
from oddsift.data.design import POSITIONAL_COLUMNS, STEM
from oddsift.results.result import Result
from oddsift.schema.overrides import parse_role_overrides
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole
from oddsift.settings import NONE, parse_column_names

type Settings = Mapping[str, Any]


@dataclass(frozen=True)
class DesignColumns:
    """The settings that name the design's columns. None leaves one to be guessed."""

    group: tuple[str, ...] | str | None = None
    batch: tuple[str, ...] | str | None = None
    dose: str | None = None
    series_axis: str | None = None


GUESSED = asdict(DesignColumns())
TOLERANCES = ("tolerance", "tolerance_cv")
AUTOMATIC = GUESSED | dict.fromkeys(("order", "roles", *TOLERANCES))


def group_by(dataset: Dataset, settings: Settings, name: str) -> dict[str, Any]:
    """Return the changes that make column `name` the only predictor; NONE gives the plain analysis."""
    overrides = parse_role_overrides(dataset, settings.get("roles"))
    kept = {column: role for column, role in overrides.items() if role not in PREDICTOR_ROLES and column != name}
    # A measurement that was made a predictor must not return to being tested.
    measured = [column for column in overrides if dataset.as_read.roles.get(column) == "measurement"]
    untested = dict.fromkeys(measured, ColumnRole.NOTE) | ({name: ColumnRole.FACTOR} if name in measured else {})
    return asdict(DesignColumns(group=name)) | _format_roles(untested | kept)


def assign_role(result: Result, settings: Settings, names: Iterable[str], role: ColumnRole | None) -> dict[str, Any]:
    """Return the changes that give the columns `names` the `role`; None leaves their roles to be guessed."""
    selected = dict.fromkeys(names)
    overrides = parse_role_overrides(result.dataset, settings.get("roles"))
    overrides = {name: own for name, own in overrides.items() if name not in selected}
    changes: dict[str, Any] = {}
    for setting in (*GUESSED, "order"):
        given = parse_column_names(settings.get(setting))
        if (remaining := tuple(name for name in given if name not in selected)) != given:
            changes[setting] = remaining or None
    if role is ColumnRole.RUN_ORDER:
        overrides = {name: own for name, own in overrides.items() if own is not role}
        changes["order"] = None
    if role and role not in PREDICTOR_ROLES and not {STEM, *POSITIONAL_COLUMNS}.isdisjoint(selected):
        # Replicates are guessed from names and positions unless the groups are given.
        changes["group"] = tuple(name for name in result.design.conditions if name not in selected) or NONE
    return changes | _format_roles(overrides | (dict.fromkeys(selected, role) if role else {}))


def assign_axis(result: Result, settings: Settings, setting: str, name: str | None) -> dict[str, Any]:
    """Return the changes that make column `name` the dose, series_axis or order, as `setting` says."""
    overrides = parse_role_overrides(result.dataset, settings.get("roles"))
    changes: dict[str, Any] = {setting: name}
    if setting == "order":
        overrides = {column: role for column, role in overrides.items() if role is not ColumnRole.RUN_ORDER}
    elif name not in (None, NONE):
        changes = {"dose": None, "series_axis": None} | changes
        if setting == "series_axis":  # a given axis disables guessed predictors, so those in use become given
            roles = {column: result.column_roles.get(column, ColumnRole.FACTOR) for column in result.design.columns}
            overrides = {column: role for column, role in roles.items() if role in PREDICTOR_ROLES} | overrides
    return changes | _format_roles({column: role for column, role in overrides.items() if column != name})


def _format_roles(overrides: Mapping[str, ColumnRole]) -> dict[str, Any]:
    return {"roles": tuple(f"{name}={role}" for name, role in overrides.items()) or None}
