"""Generated experiments in which nothing is wrong, under column names that say nothing in English.

Each gives a frame whose readings are in the column "Wert", and the standard deviation of each reading.
"""

import numpy as np
import pandas as pd

READING = "Wert"
NAMES = ("Ahorn", "Birke", "Eiche", "Linde", "Ulme")


def _build_experiment(rng, columns, means, scales, digits=2, noise=None):
    noise = rng.normal(size=len(means)) if noise is None else noise
    frame = pd.DataFrame({**columns, READING: (means + scales * noise).round(digits)})
    return frame, np.maximum(scales, 10.0**-digits / 2) + 0 * means


def _make_labels(count, replicates):
    return {"Ansatz": np.repeat([f"{NAMES[number % len(NAMES)]} {number}" for number in range(count)], replicates)}


def make_replicates(rng, count, size, cv=0.05, sd=0.0, unequal=0.0, tails=None):
    """`unequal` is the standard deviation of the logarithm of a group's spread."""
    means = np.repeat(np.exp(rng.uniform(np.log(10), np.log(500), count)), size)
    scales = np.hypot(cv * means, sd) * np.repeat(np.exp(rng.normal(0, unequal, count)), size)
    noise = rng.standard_t(tails, len(means)) if tails else None
    return _build_experiment(rng, _make_labels(count, size), means, scales, noise=noise)


def make_colony_counts(rng):
    means = np.repeat(np.exp(rng.uniform(1, 6, 12)), 4)
    return pd.DataFrame({**_make_labels(12, 4), READING: rng.poisson(means) * 1.0}), np.sqrt(means)


def make_absorbances_with_blanks(rng):
    means = np.repeat(np.r_[0, 0, rng.uniform(0.1, 3, 14)], 3)
    return _build_experiment(rng, _make_labels(16, 3), means, np.hypot(0.004, 0.04 * means), digits=3)


def make_threshold_cycles(rng):
    means = np.repeat(rng.uniform(17, 35, 30), 3)
    return _build_experiment(rng, _make_labels(30, 3), means, np.hypot(0.08, 0.7 * 2 ** ((means - 35) / 2)))


def make_crossed_design(rng, subjects, visits, size):
    subject, visit = np.repeat(range(subjects), visits * size), np.tile(np.repeat(range(visits), size), subjects)
    means = 50 + rng.normal(0, 10, subjects)[subject] + rng.normal(0, 6, visits)[visit]
    return _build_experiment(rng, {"Tier": [f"t{n}" for n in subject], "Besuch": [f"v{n}" for n in visit]}, means, 1.0)


def logistic(doses, midpoints, slopes):
    return 5 + 100 / (1 + (doses / midpoints) ** slopes)


def bell(doses, midpoints, slopes):
    return 10 + 100 * np.exp(-(np.log(doses / midpoints) ** 2) / 4)


def line(doses, midpoints, slopes):
    return 2 + 3 * doses


def make_dose_series(rng, series, steps, size, cv=0.0, sd=2.0, dilution=3.0, response=logistic):
    doses = np.tile(np.repeat(100 / dilution ** np.arange(steps), size), series)
    midpoints = np.repeat(np.exp(rng.uniform(np.log(doses.min() * 8), np.log(15), series)), steps * size)
    means = response(doses, midpoints, np.repeat(rng.uniform(0.7, 2, series), steps * size))
    columns = {"Stoff": np.repeat([f"k{number}" for number in range(series)], steps * size), "Menge": doses.round(6)}
    return _build_experiment(rng, columns, means, np.hypot(cv * means, sd))


def make_time_courses(rng, count, points):
    """Decays at different rates, without replicates."""
    minutes, rates = np.tile(np.arange(points) * 10, count), np.geomspace(0.3, 3, count).repeat(points) / (10 * points)
    readings = 100 * np.exp(-rates * minutes) + rng.normal(0, 0.5, len(minutes))
    frame = pd.DataFrame(
        {"Puffer": np.repeat(list("ABCDEFGH")[:count], points), "min": minutes, READING: readings.round(2)}
    )
    return frame, np.full(len(frame), 0.5)


DESIGNS = {
    "3 triplicates": lambda rng: make_replicates(rng, 3, 3),
    "6 triplicates": lambda rng: make_replicates(rng, 6, 3),
    "32 triplicates": lambda rng: make_replicates(rng, 32, 3),
    "32 triplicates, unequal spreads": lambda rng: make_replicates(rng, 32, 3, unequal=0.5),
    "32 triplicates, heavy tails": lambda rng: make_replicates(rng, 32, 3, tails=5),
    "40 duplicates": lambda rng: make_replicates(rng, 40, 2),
    "6 groups of 10, unequal spreads": lambda rng: make_replicates(rng, 6, 10, unequal=0.6),
    "colony counts": make_colony_counts,
    "absorbances with blanks": make_absorbances_with_blanks,
    "qPCR triplicates": make_threshold_cycles,
    "20 subjects at 4 visits": lambda rng: make_crossed_design(rng, 20, 4, 1),
    "one series of 10 doses": lambda rng: make_dose_series(rng, 1, 10, 1),
    "8 series of 10 doses": lambda rng: make_dose_series(rng, 8, 10, 1),
    "8 standards in duplicate": lambda rng: make_dose_series(rng, 1, 8, 2, cv=0.04, sd=0.3),
    "a straight calibration line": lambda rng: make_dose_series(rng, 1, 7, 2, 0.03, 0.1, 2.0, line),
    "a bell-shaped response in triplicate": lambda rng: make_dose_series(rng, 1, 9, 3, response=bell),
    "4 time courses of 10 points, without replicates": lambda rng: make_time_courses(rng, 4, 10),
}


def inject_fault(rng, frame, scales, size=8):
    """A copy with one reading raised by `size` standard deviations, and its position."""
    item, frame = int(rng.integers(len(frame))), frame.copy()
    frame.loc[item, READING] = round(frame.loc[item, READING] + size * scales[item], 2)
    return frame, item
