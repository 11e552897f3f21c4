"""What the design editor lists: each column's role, and each response's terms."""

from dataclasses import dataclass

import numpy as np

from oddsift.analysis.explanation import get_schema
from oddsift.analysis.model_summary import describe_model, get_response_models
from oddsift.data import Table
from oddsift.data.design import ID, STEM, VIRTUAL_COLUMNS
from oddsift.regression.transforms import Scale
from oddsift.results.design_texts import format_column_names
from oddsift.results.result import Result
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole
from oddsift.wording import format_count, format_list

ROLE_TEXTS = {
    ColumnRole.RESPONSE: ("Measurement", "tested for odd values"),
    ColumnRole.FACTOR: ("Condition", "chosen by the experimenter: a treatment, a dose or a time"),
    ColumnRole.SUBJECT: ("Subject", "an animal, culture or vessel measured repeatedly"),
    ColumnRole.BLOCK: ("Batch", "a day, plate or operator that may shift its values"),
    ColumnRole.COVARIATE: ("Covariate", "a number to allow for, such as age; not tested"),
    ColumnRole.RUN_ORDER: ("Run order", "when each item was measured"),
    ColumnRole.ID: ("Name", "names the items"),
    ColumnRole.DERIVED: ("Calculated", "worked out from other columns; not tested"),
    ColumnRole.NOTE: ("Not used", "kept as a remark"),
}
IMPLICIT_TITLES = {ID: "The items' names", STEM: "Their names, without the number"}
SAMPLE_ROW_COUNT = 30  # from the top, and as many evenly spaced, from which a column's example values are taken
UNEXPLAINED = "Unexplained"


@dataclass(frozen=True)
class RoleRow:
    name: str
    role: ColumnRole
    is_set: bool  # by the user, and not guessed
    is_unused: bool  # a predictor of which the model found no effect
    cells: np.ndarray  # a sample of the column; empty for an implicit one

    @property
    def title(self) -> str:
        return IMPLICIT_TITLES.get(self.name) or (
            format_column_names((self.name,)) if self.name in VIRTUAL_COLUMNS else self.name
        )


@dataclass(frozen=True)
class TermRow:
    text: str
    variance_fraction: float | None = None  # None for the heading of a response
    is_unexplained: bool = False
    remark: str = ""  # beside a heading


@dataclass(frozen=True)
class DesignTables:
    line: str
    roles: list[RoleRow]
    terms: list[TermRow]


def build_design_tables(result: Result) -> DesignTables:
    return DesignTables(describe_model(result), _build_role_rows(result), _build_term_rows(result))


def _build_role_rows(result: Result) -> list[RoleRow]:
    """The measurements, of which there may be thousands, come last."""
    dataset, schema, used = result.dataset, get_schema(result), set(result.design.columns)
    spaced_rows = np.arange(0, len(dataset), 1 + len(dataset) // SAMPLE_ROW_COUNT)
    sample = dataset.columns.take(np.union1d(spaced_rows, np.arange(len(spaced_rows)))).to_numpy(object).T
    cells = dict(zip(dataset.columns, sample, strict=True))
    roles = {name: ColumnRole.FACTOR for name in result.design.columns if name in VIRTUAL_COLUMNS}
    roles |= {name: role for name, role in schema.roles.items() if name in cells or name in VIRTUAL_COLUMNS}
    roles |= {name: ColumnRole.NOTE for name in cells if name not in roles}  # which a reference lacks
    if "id" not in dataset.roles.values() and not dataset.ids.is_unique:
        roles.setdefault(ID, ColumnRole.ID)
        cells[ID] = dataset.ids[:SAMPLE_ROW_COUNT].to_numpy(object)
    rows = [
        RoleRow(
            name,
            role,
            name in schema.fixed_columns,
            role in PREDICTOR_ROLES and name not in used,
            cells.get(name, np.zeros(0, object)),
        )
        for name, role in roles.items()
    ]
    # The order follows the file as it was read, so that no row moves when its role changes.
    return sorted(rows, key=lambda row: (dataset.as_read.roles.get(row.name) == "measurement", row.name == ID))


def _build_term_rows(result: Result) -> list[TermRow]:
    table, models, rows = result.pool.content, get_response_models(result), []
    if type(table) is not Table:
        return []
    for model in models:
        scale = model.summary.transform.scale
        terms, unexplained = model.compute_variance_fractions()
        rows.append(TermRow(model.title, remark="" if scale is Scale.LINEAR else f"{scale} scale"))
        rows += [TermRow(*term) for term in terms]
        rows.append(TermRow(UNEXPLAINED, unexplained, is_unexplained=True))
    modelled = {model.name for model in models}
    if others := [name for name in table.names if name not in modelled]:
        title = (
            format_list(others)
            if len(others) <= 3
            else format_count(len(others), "other measurement" if models else "measurement")
        )
        rows += [TermRow(title), TermRow(UNEXPLAINED, 1.0, is_unexplained=True)]
    return rows
