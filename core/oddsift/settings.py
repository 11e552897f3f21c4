"""A setting is declared once; forms, the command line, validation and reports read the declaration."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from oddsift.errors import OddsiftError

Form = Literal["integer", "number", "choice", "switch", "text", "column", "list"]
NONE = "none"  # as a column name: use no column, and infer none
BOOLEAN_LITERALS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


@dataclass(frozen=True)
class Setting:
    """A user-configurable parameter. A value of None means automatic.

    `choices` maps each value of a choice to its plain-word label. A "column" is the name of
    an annotation, or a tuple of several; a "list" is several texts, or a mapping, which becomes KEY=VALUE texts.
    """

    name: str
    label: str
    help: str
    form: Form
    default: Any = None
    choices: Mapping[str, str] = field(default_factory=dict)
    minimum: float = -math.inf
    maximum: float = math.inf

    def parse(self, value: Any) -> Any:
        """Convert text or a Python value to this setting's type. Raises OddsiftError if `value` is invalid."""
        if value is None:
            return self.default
        if self.form == "list" and isinstance(value, Mapping):
            return tuple(f"{key}={entry}" for key, entry in value.items())
        if self.form == "list":
            return (value,) if isinstance(value, str) else tuple(map(str, value))
        if self.form == "column" and not isinstance(value, str) and isinstance(value, Iterable):
            names = tuple(map(str, value))
            return names if len(names) > 1 else next(iter(names), None)
        if self.form in ("text", "column"):
            return str(value)
        text = str(value).strip().lower()
        if self.form == "choice":
            if text not in self.choices:
                raise self._create_error(value, f"one of {', '.join(self.choices)}")
            return text
        if text == "auto":
            return self.default
        if self.form == "switch":
            if text not in BOOLEAN_LITERALS:
                raise self._create_error(value, "true or false")
            return BOOLEAN_LITERALS[text]
        return self._parse_number(text)

    def _parse_number(self, text: str) -> float:
        is_integer = self.form == "integer"
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and self.minimum <= number <= self.maximum) or (is_integer and number % 1):
            expected = "a whole number" if is_integer else "a number"
            expected += f" from {self.minimum:.10g}" if math.isfinite(self.minimum) else ""
            expected += f" up to {self.maximum:.10g}" if math.isfinite(self.maximum) else ""
            raise self._create_error(text, expected)
        return int(number) if is_integer else number

    def _create_error(self, value: Any, expected: str) -> OddsiftError:
        return OddsiftError(f"The setting “{self.name}” cannot be “{value}”. Give {expected}.")


def parse_column_names(value: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the distinct column names in the `value` of a "column" setting."""
    names = (value,) if isinstance(value, str) else tuple(value or ())
    return tuple(dict.fromkeys(NONE if name.strip().casefold() == NONE else name for name in names if name))


def resolve_settings(declared: Iterable[Setting], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the value of each `declared` setting: parsed from `given`, or else its default."""
    settings_by_name = {setting.name: setting for setting in declared}
    for name, value in given.items():
        if name not in settings_by_name and value is not None:
            raise OddsiftError(
                f"The setting “{name}” does not apply here. Those that do: {', '.join(settings_by_name)}."
            )
    return {name: setting.parse(given.get(name)) for name, setting in settings_by_name.items()}
