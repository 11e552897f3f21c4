"""Small datasets for the engine's tests, made without any reader."""

import numpy as np
import pandas as pd

from oddsift import api
from oddsift.data import Curves, Dataset, Graph, Graphs, Source, Subset, Table
from oddsift.kinds.registry import KINDS
from oddsift.model.options import validate_settings
from oddsift.progress import ignore_progress
from oddsift.work import RunContext


def run_analysis(data, settings=None, reference=None, excluded=(), progress=ignore_progress, **kwargs):
    """`reference` is a Dataset, a Result or a Reference."""
    if reference is not None and not isinstance(reference, api.Reference):
        reference = api.open_reference(reference, data, progress)
    return api.run(data, api.Plan(settings or {}, reference, excluded), progress, **kwargs)


def make_dataset(content, count, name="sample", **annotations):
    columns = pd.DataFrame(annotations, index=range(count))
    ids = pd.Index([f"item {number}" for number in range(count)])
    return Dataset(content, ids, columns, dict.fromkeys(annotations, "annotation"), Source(name))


def make_table(values, names=None, **kwargs):
    names = names or [f"m{column}" for column in range(values.shape[1])]
    return make_dataset(Table(tuple(names), values.astype(float)), len(values), **kwargs)


def make_curves(values, axis=None, **kwargs):
    axis = np.arange(float(values.shape[-1])) if axis is None else axis
    return make_dataset(Curves(axis, values[:, None].astype(float)), len(values), **kwargs)


def make_graph(network, labels=()):
    """From networkx."""
    indices = {node: index for index, node in enumerate(network)}
    edges = np.array([(indices[a], indices[b]) for a, b in network.edges], dtype=int).reshape(-1, 2)
    weights = np.array([weight for *_, weight in network.edges(data="weight", default=1.0)], dtype=float)
    return Graph(tuple(map(str, network)), edges, weights, network.is_directed(), tuple(labels))


def make_graphs(networks):
    return make_dataset(Graphs(tuple(map(make_graph, networks))), len(networks))


def make_correlated_rows(rows=150, columns=5, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 1)) + noise * rng.normal(size=(rows, columns))


def make_spectra(count=40, seed=0):
    rng, axis = np.random.default_rng(seed), np.arange(400.0, 800, 4)
    peaks = np.exp(-(((axis - np.array([[500], [620]])) / 20) ** 2))
    return axis, rng.normal(1, 0.05, (count, 2)) @ peaks + rng.normal(0, 0.005, (count, len(axis)))


def get_flagged_indices(result):
    return np.flatnonzero(result.flagged).tolist()


def get_space_rows(content, name, **settings):
    """Return the rows of the space `name`, fitted to all the items."""
    work = RunContext()
    resolved_settings = validate_settings(make_dataset(content, len(content)), settings)
    return KINDS[type(content)].features(Subset.from_content(content), resolved_settings, work).space(name, work).rows
