"""The items as the wells of a microplate, coloured by their scores or by any value."""

import numpy as np

from oddsift.analysis.plates import get_plate_values, get_plates
from oddsift.data.wells import find_plate_shape, format_row_letter
from oddsift.results.result import Result
from oddsift_gui.figures.colouring import color_by_score, color_by_value
from oddsift_gui.figures.model import Axis, Box, Crosses, Dots, Figure, LegendEntry
from oddsift_gui.figures.points import Points
from oddsift_gui.figures.readings import EXCLUDED_KEY
from oddsift_gui.theme import FLAGGED_COLOR

PLATE_HEIGHT = 205  # in pixels
MAX_WELL_SIZE = 36  # in pixels


def build_plate_figure(
    result: Result, excluded: np.ndarray, plate: int = 0, color_by: str | None = None, adjusted: bool = False
) -> Figure:
    """If `adjusted`, remove the group effects from the measurement `color_by`."""
    plates = get_plates(result)
    rows, columns = find_plate_shape(plates.wells)
    plate_mask, size = plates.numbers == plate, min(PLATE_HEIGHT / rows, MAX_WELL_SIZE)
    y, x = np.where(plate_mask, plates.wells.T, np.nan)
    well_rows, well_columns = np.indices((rows, columns)).reshape(2, -1).astype(float)
    layers: list[Dots | Crosses] = [Dots(well_columns, well_rows, "border", size + 3, hollow=True)]
    caption = "Strange wells along an edge, a row or a column point to a fault of the plate."
    coloring, keys = color_by_score(result, shaded=True), []
    if color_by is not None:
        label, values = get_plate_values(result, color_by, adjusted)
        coloring, caption = color_by_value(values), f"Each well is coloured by its {label}."
        layers.append(Dots(x[result.flagged], y[result.flagged], FLAGGED_COLOR, size + 4, hollow=True))
        keys += [LegendEntry("Stands out", FLAGGED_COLOR, "ring")] if (result.flagged & plate_mask).any() else []
    layers.append(Crosses(x[excluded], y[excluded], size=0.7 * size))
    keys += [EXCLUDED_KEY] if (excluded & plate_mask).any() else []
    figure = Figure(
        f"{plates.names[plate]}: {caption}" if len(plates.names) > 1 else caption,
        Box(-0.7, columns - 0.3, -0.7, rows - 0.3),
        tuple(layers),
        Axis(ticks=tuple((column, str(column + 1)) for column in range(columns))),
        Axis(ticks=tuple((row, format_row_letter(row)) for row in range(rows)), inverted=True),
        (*coloring.legend, *keys),
        square=True,
    )
    return figure.with_collection(Points(result, x, y, coloring, size, solid=True))
