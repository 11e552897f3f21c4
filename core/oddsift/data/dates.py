"""The time at which each item was measured, from a date column or else from its file's modification time."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from oddsift.data.content import Images
from oddsift.data.dataset import Dataset
from oddsift.data.labels import format_labels, get_column_texts

ISO = "%Y-%m-%d"
FORMATS = (
    *(ISO, "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%b-%Y", "%d %b %Y", "%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"),
)
DAY = r"^(\d{1,4}[-/. ]\w{1,3}[-/. ]\d{1,4})(?:[ T,]|$)"
CLOCK = r"(?:^|[ T])(\d{1,2}):(\d\d)(?::(\d\d))?[.\d]* ?([AaPp][Mm])?"
UNRELATED_DATE_HEADING = re.compile(r"birth|\bdob\b|born|expir|\bdue\b|manufact", re.IGNORECASE)
CLOCK_HEADING = re.compile(r"^(time|time of day|clock|uhrzeit|zeit|heure|hora)$", re.IGNORECASE)
MIN_DATE_FRACTION = 0.8  # of a column's cells
SUBSAMPLE_SIZE = 2000


@dataclass(frozen=True)
class DateColumn:
    name: str
    format: str  # inferred from the reference, since a single 03/04/2024 is ambiguous


def are_dates(labels: pd.Index | pd.Series) -> bool:
    first = [label for label in labels[:20] if label]
    return bool(first) and sum(bool(re.match(DAY, label)) for label in first) >= MIN_DATE_FRACTION * len(first)


def find_date_column(dataset: Dataset, requested_name: str | None = None) -> DateColumn | None:
    """Return the column `requested_name` if it holds dates; without a name, the first column of measurement dates."""
    candidate_names = (
        name
        for name, role in dataset.roles.items()
        if role != "measurement" and not UNRELATED_DATE_HEADING.search(name)
    )
    for name in [requested_name] if requested_name else candidate_names:
        texts = format_labels(dataset.columns[name].head(SUBSAMPLE_SIZE))
        if not are_dates(texts):
            continue
        days = texts.str.extract(DAY)[0]
        dates_by_format = {format: pd.to_datetime(days, format=format, errors="coerce") for format in FORMATS}
        # With day and month swapped, some dates fail to parse, and consecutive days lie months apart.
        costs = {
            format: (dates.isna().sum(), dates.max() - dates.min())
            for format, dates in dates_by_format.items()
            if dates.notna().mean() >= MIN_DATE_FRACTION
        }
        best = [format for format, cost in costs.items() if cost == min(costs.values())]
        if len(best) == 1:
            return DateColumn(name, best[0])
    return None


def parse_dates(dataset: Dataset, column: DateColumn | None) -> np.ndarray:
    """Return each item's local time as datetime64, with NaT where it has none."""
    if column is None:
        return np.full(len(dataset), "NaT", "datetime64[s]")
    codes, distinct = pd.factorize(get_column_texts(dataset, column.name))
    cells = pd.Series(distinct)
    date_texts = cells.str.extract(DAY)[0]
    # A workbook's dates arrive in ISO form, however they are shown.
    column_dates, iso = (pd.to_datetime(date_texts, format=format, errors="coerce") for format in (column.format, ISO))
    seconds = pd.Series(_parse_seconds_of_day(cells).to_numpy()[codes])
    for name in filter(CLOCK_HEADING.match, dataset.annotations):
        seconds = seconds.fillna(_parse_seconds_of_day(get_column_texts(dataset, name)))
    days = np.where(column_dates.notna(), column_dates.to_numpy("datetime64[s]"), iso.to_numpy("datetime64[s]"))[codes]
    return days + seconds.fillna(0).to_numpy(np.int64).astype("timedelta64[s]")


def get_file_times(dataset: Dataset) -> np.ndarray:
    """Return the modification time of each item's file; the current time for data without a file."""
    paths = [Path(path) for path in dataset.source.paths]
    if isinstance(dataset.content, Images):
        files = [Path(file.path) for file in dataset.content.files]
    elif paths and (len(paths) > 1 or paths[0].is_dir()):
        directory = paths[0] if paths[0].is_dir() else paths[0].parent
        file_names = get_column_texts(dataset, "file")
        files = [directory / (file or name) for file, name in zip(file_names, dataset.ids, strict=True)]
    else:
        return np.full(len(dataset), _get_modification_time(paths), "datetime64[s]")
    return np.array([_get_modification_time([file, *paths]) for file in files], "datetime64[s]")


def _parse_seconds_of_day(cells: pd.Series) -> pd.Series:
    parts = cells.str.extract(CLOCK)
    hours, minutes, seconds = (parts[index].astype(float) for index in range(3))
    meridiem = parts[3].str.lower()
    hours = hours.where(meridiem.isna(), hours % 12 + 12 * (meridiem == "pm"))
    return 3600 * hours + 60 * minutes + seconds.fillna(0)


def _get_modification_time(candidates: list[Path]) -> datetime:
    for path in candidates:
        with suppress(OSError, ValueError):
            return datetime.fromtimestamp(int(path.stat().st_mtime))
    return datetime.now().replace(microsecond=0)
