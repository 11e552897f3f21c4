"""Blanks that read like samples."""

import numpy as np

from oddsift.checks.context import CheckContext
from oddsift.checks.replicates import MAX_RESPONSE_COUNT
from oddsift.data import Curves
from oddsift.results.finding import Finding
from oddsift.schema import lexicon

MIN_SAMPLE_COUNT = 3
MIN_SIGNAL_FRACTION = 0.4  # of the median sample's signal above the minimum, for a blank to be contaminated
MAX_CYCLE_DISTANCE = 3.0  # likewise in qPCR: cycles after the 90% quantile of the samples
MIN_SIGNAL_RATIO = 3.0  # of the median sample to the minimum; with less, as in a screen, the two cannot be told apart


def find_contaminated_blanks(context: CheckContext) -> list[Finding]:
    readings = _get_readings(context)
    blanks, may_read, controls = np.zeros((3, len(context.dataset)), bool)
    for codes, labels in context.label_sets if readings or context.features.are_cells else ():
        are_blanks = np.array([lexicon.is_blank(label) for label in labels])
        blanks |= are_blanks[codes]
        may_read |= (are_blanks & np.array([lexicon.is_reagent_blank(label) for label in labels]))[codes]
        controls |= np.array([lexicon.is_control(label) for label in labels])[codes]
    if blanks.any() and not readings:
        context.add_note(
            f"With more than {MAX_RESPONSE_COUNT} measurements, blanks were not compared with the samples."
        )
    findings = []
    for name, values in readings.items() if blanks.any() else ():
        samples = values[~controls & ~np.isnan(values)]
        if len(samples) < MIN_SAMPLE_COUNT:
            continue
        if lexicon.is_threshold_cycle_header(name):
            reads = blanks & (values <= np.quantile(samples, 0.9) + MAX_CYCLE_DISTANCE)
        else:
            reads = _are_raised(values, blanks, samples)
            if 2 * (reads & may_read).sum() > may_read.sum():
                reads &= ~may_read
        if len(items := np.flatnonzero(reads)):
            facts = {"measured": name, "observed": float(values[items[0]]), "typical": float(np.median(samples))}
            columns, view = ((name,), "groups") if context.features.are_cells else ((), "curves")
            findings.append(Finding("control", items, columns, facts, view=view))
    return findings


def _get_readings(context: CheckContext) -> dict[str, np.ndarray]:
    """A curve is read by how far it rises, as a culture or an amplification does."""
    if isinstance(curves := context.content, Curves):
        return {"its rise": np.fmax.reduce(curves.values[:, 0], axis=1) - curves.values[:, 0, 0]}
    features = context.features
    are_few = features.are_cells and len(features.names) <= MAX_RESPONSE_COUNT
    return dict(zip(features.names, features.values.T, strict=True)) if are_few else {}


def _are_raised(values: np.ndarray, blanks: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """In a competitive assay the blanks read highest of all, and rightly so."""
    lowest, typical = np.nanmin(values), np.median(samples)
    is_reversed = 2 * (values[blanks] > np.quantile(samples, 0.9)).sum() > blanks.sum()
    can_tell = typical > MIN_SIGNAL_RATIO * abs(lowest) and not is_reversed
    return blanks & can_tell & (values - lowest >= MIN_SIGNAL_FRACTION * (typical - lowest))
