"""Reasons that speak of a sample as a whole, and not of any one gene."""

from oddsift.kinds.facts import ProfileFacts
from oddsift.numerics.usual_range import INLIER_Z_THRESHOLD
from oddsift.wording import format_measurement

_FRACTIONS = {1 / 2: "half", 1 / 3: "a third", 1 / 4: "a quarter", 1 / 5: "a fifth", 1 / 10: "a tenth"}
_FRACTIONS |= {1 / 100: "a hundredth", 1 / 1000: "a thousandth"}
FRACTION_TOLERANCE = 1.15  # a ratio within this factor of a plain fraction is given as that


def format_profile_reasons(facts: ProfileFacts) -> list[str]:
    sentences = []
    for (signal, count, distance_ratio), deviations, is_candidate in zip(
        facts.ratios, facts.deviations, facts.suspect, strict=True
    ):
        clauses = [
            f"about {_format_ratio(signal)}{' of' if signal < 1 else ''} the usual signal",
            f"about {_format_ratio(count)} as many {facts.noun} found as usual",
            f"its profile is {distance_ratio:.1f} times as far from like samples as usual",
        ]
        magnitudes = [abs(deviations[0]), abs(deviations[1]), deviations[2]]
        order = sorted(range(len(magnitudes)), key=lambda index: -magnitudes[index])
        if unusual := [
            clauses[index]
            for index in order
            if magnitudes[index] > INLIER_Z_THRESHOLD or (is_candidate and index == order[0])
        ]:
            text = "; ".join(unusual)
            sentences.append(f"{text[0].upper()}{text[1:]}.")
        else:
            sentences.append(f"Its signal, the {facts.noun} found and its profile are all in the usual range.")
    return sentences


def _format_ratio(ratio: float) -> str:
    if ratio >= 1:
        return f"{format_measurement(float(f'{ratio:.2g}'))} times"
    named = (
        name for fraction, name in _FRACTIONS.items() if 1 / FRACTION_TOLERANCE < ratio / fraction < FRACTION_TOLERANCE
    )
    return next(named, f"{100 * ratio:.2g}%")
