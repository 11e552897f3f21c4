"""The reading options that the panel offers, and the dependencies between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from oddsift.readers.options import READING_OPTIONS
from oddsift.settings import Setting

if TYPE_CHECKING:
    from oddsift.readers import Preview

ROLE_LABELS = {"measurement": "Measurement", "annotation": "Annotation", "category": "Category", "id": "Id"}

ROLE_HELP = {
    "measurement": "Numbers that are analysed.",
    "annotation": "Not analysed, but there to group, colour and search by.",
    "category": "Labels that are analysed along with the measurements.",
    "id": "The column that names the items.",
}
MAX_AXIS_CHOICES = 200  # columns that are offered as the axis
_SETTINGS_BY_NAME = {setting.name: setting for setting in READING_OPTIONS}
_ROLE_OPTIONS = {"measurement": "include", "annotation": "ignore", "category": "categories"}
_COLUMN_OPTIONS = ("id", "axis", "coordinates", "measurements", "where", *_ROLE_OPTIONS.values())
# An option that was set for one sheet or block does not apply to another.
_INVALIDATED_OPTIONS = {
    "sheet": ("block", "header_row", "last_row", *_COLUMN_OPTIONS),
    "block": ("header_row", "last_row", *_COLUMN_OPTIONS),
    "header_row": ("block",),
}
_OPTIONS_BY_KIND = {
    "table": ("orientation", "measurements", "missing", "where"),
    "curves": ("orientation", "axis", "measurements", "missing", "where"),
    "shapes": ("coordinates", "closed", "where", "missing"),
}
_CELL_OPTIONS = ("header_row", "last_row", "separator", "decimal", "encoding")


def get_applicable_settings(preview: Preview, options: Mapping[str, Any]) -> list[Setting]:
    """Return the settings that apply to `preview`, plus any that is set in `options`, so that it can be unset."""
    names = ["kind"]
    names += [name for name, parts in (("sheet", preview.sheets), ("block", preview.blocks)) if len(parts) > 1]
    names += _OPTIONS_BY_KIND.get(options.get("kind") or preview.used.get("kind", "table"), ())
    if options.get("orientation", preview.used.get("orientation")) == "long":
        names.append("axis")
    if preview.rows or preview.refusal:
        names += [name for name in _CELL_OPTIONS if not (preview.sheets and name in ("separator", "encoding"))]
    names += [name for name in options if name not in ("id", "layout", *_ROLE_OPTIONS.values())]
    choices_by_name = {
        "sheet": {name: name for name in preview.sheets},
        "block": {str(number): f"{number}: {text}" for number, text in enumerate(preview.blocks, 1)},
        "axis": {name: name for name in preview.names[:MAX_AXIS_CHOICES]},
    }
    settings = (_SETTINGS_BY_NAME[name] for name in dict.fromkeys([*names, "annotations"]))
    return [_to_choice_setting(setting, choices_by_name.get(setting.name), options) for setting in settings]


def _to_choice_setting(setting: Setting, choices: dict[str, str] | None, options: Mapping[str, Any]) -> Setting:
    if not choices:
        return setting
    current_choice = {str(options[setting.name]): str(options[setting.name])} if setting.name in options else {}
    return replace(setting, form="choice", choices=choices | {key: key for key in current_choice if key not in choices})


def update_option(options: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    remaining = {
        key: old_value
        for key, old_value in options.items()
        if key != name and key not in _INVALIDATED_OPTIONS.get(name, ())
    }
    return remaining if value is None else {**remaining, name: value}


def assign_role(options: Mapping[str, Any], columns: Sequence[str], role: str) -> dict[str, Any]:
    """Return `options` with `role` assigned to `columns`. The id role goes to the first column only."""
    moved = list(columns[:1] if role == "id" else columns)
    result, moved_names = dict(options), set(moved)
    for listed_role, option in _ROLE_OPTIONS.items():
        remaining_names = [name for name in options.get(option, ()) if name not in moved_names]
        result[option] = remaining_names + moved if listed_role == role else remaining_names
    result["id"] = moved[0] if role == "id" else None if options.get("id") in moved_names else options.get("id")
    return {name: value for name, value in result.items() if value not in (None, [])}
