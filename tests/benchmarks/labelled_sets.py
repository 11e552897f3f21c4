"""Public labelled data sets as draws: a Dataset and its outlier mask. Labels never influence a score."""

from dataclasses import replace

import numpy as np
import pandas as pd

import oddsift
from oddsift.data import Curves, Dataset, Graphs, Source, Table

UCR_SETS = ("Coffee", "ECG200", "GunPoint", "ItalyPowerDemand", "TwoLeadECG")
# No ensemble was tuned on these: every third by name, of the subsampled UCR sets, of the graphs and of the images.
HELD_OUT_SETS = (
    "BirdChicken",
    "ECG5000",
    "Haptics",
    "Lightning7",
    "PowerCons",
    "SwedishLeaf",
    "Wine",
    "BZR",
    "COIL-20",
)


def make_dataset(content, count):
    return Dataset(
        content, pd.Index([str(i) for i in range(count)]), pd.DataFrame(index=range(count)), {}, Source("draw")
    )


def make_table(values):
    return make_dataset(Table(tuple(f"m{j}" for j in range(values.shape[1])), values.astype(float)), len(values))


def make_curves(values):
    return make_dataset(Curves(np.arange(float(values.shape[1])), values[:, None].astype(float)), len(values))


def make_graphs(graphs):
    return make_dataset(Graphs(tuple(graphs)), len(graphs))


def load_adbench(data_directory, max_row_count=5000):
    """Yield each table, subsampled to `max_row_count` rows but with at least 15 of its outliers."""
    for path in sorted((data_directory / "tables/adbench").glob("*.npz")):
        with np.load(path) as arrays:
            values, outlier_mask = arrays["X"], arrays["y"] == 1
        rows = np.random.default_rng(1).permutation(len(outlier_mask))
        rows = np.union1d(rows[:max_row_count], rows[outlier_mask[rows]][:15])
        values = values[rows]
        yield path.stem.partition("_")[2], [(make_table(values[:, np.ptp(values, axis=0) > 0]), outlier_mask[rows])]


def sample_mixtures(inlier_mask, candidate_mask, fraction, draws):
    """Yield the indices of all inliers plus `fraction` times as many from `candidate_mask`, and their outlier mask."""
    for seed in range(draws):
        added = np.random.default_rng(100 + seed).choice(
            np.flatnonzero(candidate_mask), int(np.ceil(fraction * inlier_mask.sum())), False
        )
        rows = np.sort(np.concatenate([np.flatnonzero(inlier_mask), added]))
        yield rows, candidate_mask[rows]


def sample_one_class_mixtures(classes, draws):
    for label in np.unique(classes):
        yield from sample_mixtures(classes == label, classes != label, 0.05, draws)


def load_ucr(data_directory, name):
    parts = [oddsift.read(path, kind="curves") for path in sorted((data_directory / f"curves/ucr_{name}").glob("*_T*"))]
    values = np.vstack([part.content.values[:, 0] for part in parts])
    return values, np.concatenate([part.columns[part.annotations[0]].astype(float) for part in parts])


def load_paper_curves(data_directory):
    """Yield the name, values and outlier mask of each data set of the geometric paper."""
    days, classes = load_ucr(data_directory, "DodgerLoopWeekend")
    complete = ~np.isnan(days).any(axis=1)
    yield "Dodgers", days[complete], classes[complete] == 2
    phoneme = oddsift.read(data_directory / "curves/phoneme/phoneme.csv")
    yield "phoneme", phoneme.content.values[:, 0], (phoneme.columns["class"] == "dcl").to_numpy()


def load_classified_curves(data_directory):
    for name in UCR_SETS:
        yield name, *load_ucr(data_directory, name)
    for path in sorted((data_directory / "curves/ucr_cut").glob("*.npz")):
        with np.load(path) as arrays:
            yield path.stem, arrays["X"], arrays["y"]


def load_curve_sets(data_directory, draws=2):
    for name, values, classes in load_classified_curves(data_directory):
        yield (
            name,
            [
                (make_curves(values[rows]), outlier_mask)
                for rows, outlier_mask in sample_one_class_mixtures(classes, draws)
            ],
        )
    for name, values, outlier_mask in load_paper_curves(data_directory):
        yield (
            name,
            [
                (make_curves(values[rows]), mask)
                for rows, mask in sample_mixtures(~outlier_mask, outlier_mask, 0.1, draws)
            ],
        )


def load_molecule_sets(data_directory, draws=10):
    for name in ("MUTAG", "BZR"):
        graphs = oddsift.read(data_directory / f"graphs/tu_{name}").content.graphs
        classes = np.loadtxt(data_directory / f"graphs/tu_{name}/{name}_graph_labels.txt")
        yield (
            name,
            [
                (make_graphs([graphs[row] for row in rows]), outlier_mask)
                for rows, outlier_mask in sample_one_class_mixtures(classes, draws)
            ],
        )


def load_image_sets(data_directory):
    for name, part, inlier_prefix in (
        ("solar cells", "elpv_solar_cells", "good"),
        ("magnetic tiles", "magnetic_tiles", "Free"),
    ):
        images = oddsift.read(data_directory / "images" / part)
        yield name, [(make_dataset(images.content, len(images)), ~np.asarray(images.ids.str.startswith(inlier_prefix)))]
    toys = oddsift.read(data_directory / "images/coil20")
    objects = np.array([name[:5] for name in toys.ids])
    draws = []
    for rows, outlier_mask in sample_one_class_mixtures(objects, 1):
        fields = {name: tuple(getattr(toys.content, name)[row] for row in rows) for name in ("files", "previews")}
        draws.append((make_dataset(replace(toys.content, **fields), len(rows)), outlier_mask))
    yield "COIL-20", draws


def print_table(title, frame):
    """Print a frame as a Markdown table."""
    cells = frame.map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    rows = [["", *map(str, frame.columns)], ["---"] * (frame.shape[1] + 1)]
    rows += [[str(name), *row] for name, row in zip(frame.index, cells.to_numpy(), strict=True)]
    print(f"\n### {title}\n", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)
