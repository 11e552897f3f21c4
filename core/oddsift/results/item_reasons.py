"""The facts on curves, shapes, images and graphs, as sentences."""

from typing import Protocol

import numpy as np
import pyarrow as pa

from oddsift.kinds.facts import (
    EMPTY,
    NO_FAULT,
    SATURATED,
    UNEVENLY_LIT,
    AcquisitionFaults,
    CurveFacts,
    GraphFacts,
    ImageFacts,
    RareNodes,
    Rewired,
    SegmentDeviations,
    ShapeFacts,
)
from oddsift.wording import compute_decimal_count, format_count, format_list, format_number, select_plural_form

MIN_TURNING_RATIO = 1.5


class StatisticsFormatter(Protocol):
    """Formats the summary statistics of images and graphs like the values of a table."""

    def format_most_deviant(self) -> pa.Array: ...

    def format_clauses(self, row: int, max_count: int) -> list[str]: ...


def join_clauses(clauses: list[str]) -> str:
    return "; ".join(clauses) + "."


def _build_sentence(clauses: list[str]) -> str:
    text = join_clauses(clauses)
    return text[0].upper() + text[1:]


def format_curve_reasons(facts: CurveFacts) -> list[str]:
    return list(map(_CurveFormatter(facts).format_sentence, range(len(facts.suspect))))


class _CurveFormatter:
    def __init__(self, facts: CurveFacts) -> None:
        self.facts = facts
        self._axis_labels = [
            f"{point:.12g}" for point in facts.axis.round(max(0, compute_decimal_count(np.diff(facts.axis).min())))
        ]

    def format_sentence(self, row: int) -> str:
        facts, similar, clauses = self.facts, self.facts.from_similar, []
        if facts.from_median.unusual[row]:
            clauses.append(self._format_segment(facts.from_median, row, "most curves", "typically"))
        if similar.unusual[row]:
            clauses.append(self._format_segment(similar, row, "similar curves", "expected about"))
        if facts.scatter.unusual[row]:
            clauses.append(self._format_scatter(row))
        if not clauses:
            lead = "its course as a whole is unusual" if facts.suspect[row] else "no single stretch is unusual"
            values = self._format_values(similar, row, "expected about")
            clauses = [lead, f"the furthest off{self._format_channel(similar.channel[row])} is {values}"]
        return _build_sentence(clauses)

    def _format_segment(self, deviations: SegmentDeviations, row: int, others: str, expected_phrase: str) -> str:
        side = "higher" if deviations.observed[row] > deviations.expected[row] else "lower"
        start, stop = deviations.start[row], deviations.stop[row]
        span = f" from {self._axis_labels[start]} to {self._axis_labels[stop]}" if stop > start else ""
        values = self._format_values(deviations, row, expected_phrase)
        return f"{side} than {others}{self._format_channel(deviations.channel[row])}{span}: {values}"

    def _format_values(self, deviations: SegmentDeviations, row: int, expected_phrase: str) -> str:
        observed, expected = float(deviations.observed[row]), float(deviations.expected[row])
        decimal_count = compute_decimal_count(max(deviations.inlier_scale[row], abs(observed - expected) / 2))
        return (
            f"{format_number(observed, max(decimal_count, 0))} at {self._axis_labels[deviations.peak[row]]}, "
            f"{expected_phrase} {format_number(expected, decimal_count)}"
        )

    def _format_scatter(self, row: int) -> str:
        scatter = self.facts.scatter
        observed, typical = float(scatter.observed[row]), float(scatter.typical[row])
        decimal_count = compute_decimal_count(max(observed, typical))
        return (
            f"{'noisier' if observed > typical else 'smoother'} than most curves"
            f"{self._format_channel(scatter.channel[row])}: "
            f"its points scatter by {format_number(observed, decimal_count)}, typically "
            f"{format_number(typical, decimal_count)}"
        )

    def _format_channel(self, channel: int) -> str:
        return f" in {self.facts.channels[channel]}" if len(self.facts.channels) > 1 else ""


def format_shape_reasons(facts: ShapeFacts) -> list[str]:
    def format_sentence(row: int) -> str:
        start, end, turning_ratio = (
            facts.start[row] / facts.points,
            (facts.stop[row] + 1) / facts.points,
            facts.turning_ratio[row],
        )
        if facts.landmarks:
            location = f"at landmark {facts.peak[row] + 1}"
        elif facts.closed:
            location = f"along {end - start:.0%} of its outline"
        else:
            location = f"from {start:.0%} to {end:.0%} of the way along"
        size = (
            f"by {format_number(100 * facts.gap[row], 1)}% of its width (usually "
            f"{format_number(100 * facts.median_gap, 1)}%)"
        )
        clauses = [f"Departs most from the typical shape {location}, {size}"]
        if not facts.landmarks and turning_ratio and not 1 / MIN_TURNING_RATIO < turning_ratio < MIN_TURNING_RATIO:
            clauses.append(f"it changes direction {format_number(turning_ratio, 1)} times as much")
        return join_clauses(clauses)

    return [
        "It is the most typical shape." if typical else format_sentence(row)
        for row, typical in enumerate(facts.is_medoid)
    ]


def format_image_reasons(facts: ImageFacts, statistics: StatisticsFormatter) -> list[str]:
    sentences = []
    for row, (row_third, column_third) in enumerate((3 * facts.places).astype(int).tolist()):
        location = f"{('top ', '', 'bottom ')[row_third]}{('left', '', 'right')[column_third]}".strip() or "centre"
        # An acquisition fault is the cause of any other deviation.
        if facts.faults.fault[row] != NO_FAULT:
            sentences.append(_format_acquisition_fault(facts.faults, row))
            continue
        clauses = statistics.format_clauses(row, 2)
        if facts.unfamiliar[row]:
            fraction = max(facts.unfamiliar[row], 0.01)
            clauses.insert(0, f"{fraction:.0%} of the image is unlike the other images, most of all at the {location}")
        if not clauses:
            lead = (
                "The image as a whole is unlike the others"
                if facts.whole.suspect[row]
                else "No single region is unusual"
            )
            clauses = [lead, f"the least familiar part is at the {location}"]
        sentences.append(join_clauses(clauses))
    return sentences


def _format_acquisition_fault(faults: AcquisitionFaults, row: int) -> str:
    observed, typical = faults.observed[row], faults.typical[row]
    if faults.fault[row] == SATURATED:
        return f"Saturated: {observed:.0%} of its pixels are at the maximum, typically {typical:.0%}."
    if faults.fault[row] == UNEVENLY_LIT:
        return f"Unevenly lit: the light falls by {1 - observed:.0%} across it, typically {1 - typical:.0%}."
    if faults.fault[row] == EMPTY:
        return f"Empty: it shows {observed / typical:.0%} of the usual structure."
    return f"Out of focus: it has {observed / typical:.0%} of the usual sharpness."


def format_graph_reasons(facts: GraphFacts, statistics: StatisticsFormatter) -> list[str]:
    sentences = statistics.format_most_deviant().to_pylist()
    for row, local in enumerate(facts.local):
        clauses = statistics.format_clauses(row, 1)
        if local:
            clauses.append(_format_edge_difference(local) if isinstance(local, Rewired) else _format_rare_nodes(local))
        if clauses:
            sentences[row] = _build_sentence(clauses)
    return sentences


def _format_edge_difference(facts: Rewired) -> str:
    if facts.weighted:
        decimal_count = compute_decimal_count(abs(facts.weight - facts.inlier_weight) / 10)
        state = (
            f"weighs {format_number(facts.weight, max(decimal_count, 0))}, usually "
            f"{format_number(facts.inlier_weight, decimal_count)}"
        )
    else:
        state = f"is {'present' if facts.weight else 'absent'} ({facts.inlier_weight:.0%} of normal graphs have it)"
    return (
        f"wiring differs most at {select_plural_form(len(facts.nodes), 'node', 'nodes')} "
        f"{format_list(facts.nodes, 3)}; "
        f"the connection {facts.link[0]}–{facts.link[1]} {state}"
    )


def _format_rare_nodes(facts: RareNodes) -> str:
    named = [f"{node} ({kind})" for node, kind in zip(facts.nodes, facts.types, strict=False)] or facts.nodes
    return (
        f"{format_count(len(named), 'node')} in surroundings that hardly any normal graph has: {format_list(named, 3)}"
    )
