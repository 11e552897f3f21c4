"""The spaces in which graphs are compared."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from oddsift.data import Graphs, Subset
from oddsift.kinds.base import Features
from oddsift.kinds.graphs import structure
from oddsift.kinds.graphs.union import DisjointUnion
from oddsift.kinds.pairs import build_distance_space
from oddsift.kinds.space import Space
from oddsift.kinds.values.spaces import build_scaled_space
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.work import RunContext

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WL_ITERATION_COUNT = 3
MAX_EXACT_ITEM_COUNT = 3000
PHRASES = {
    "laplacian": "Frobenius distances between the graph Laplacians, with nodes matched by name",
    "wl": f"the square roots of the counts of Weisfeiler-Lehman labels ({WL_ITERATION_COUNT} rounds)",
    "unshared": "Tanimoto distances between those counts of labels",
    "spectral": "the spectra of the normalised Laplacians",
    "wiring": "the square roots of the edge weights, with nodes matched by name",
    "statistics": "summary statistics of the graphs",
    "values": "summary statistics of the graphs",
}


class GraphFeatures(Features[Graphs]):
    def get_default_space(self, work: RunContext) -> str:
        return "laplacian" if self.get_union(self.train_items.content, work).has_shared_nodes else "wl"

    def get_union(self, content: Graphs, work: RunContext) -> DisjointUnion:
        """The training content's graphs, followed by those of `content` if it is another."""
        train_content = self.train_items.content
        if content is train_content:
            return self._get_or_compute("union", content, work, lambda: DisjointUnion(train_content.graphs))
        return self._get_or_compute(
            "union",
            content,
            work,
            lambda: DisjointUnion(train_content.graphs + content.graphs, self.get_union(train_content, work)),
        )

    def get_union_indices(self, items: Subset[Graphs]) -> np.ndarray:
        """Return the indices of `items` in their union."""
        return items.rows + (0 if items.content is self.train_items.content else len(self.train_items.content))

    def get_connections(self, content: Graphs, work: RunContext) -> structure.Connections:
        return self._get_or_compute(
            "connections", content, work, lambda: structure.build_connections(self.get_union(content, work))
        )

    def get_summary(self, content: Graphs, work: RunContext) -> dict[str, np.ndarray]:
        return self._get_or_compute(
            "summary", content, work, lambda: structure.compute_graph_statistics(self.get_union(content, work))
        )

    def get_statistics(self, items: Subset[Graphs], work: RunContext) -> np.ndarray:
        return np.column_stack(list(self.get_summary(items.content, work).values()))[self.get_union_indices(items)]

    def fit_space(self, name: str, work: RunContext) -> Space:
        if name == "values":
            return Space.from_transform(self.train_items, self.get_statistics, work)
        if name == "statistics":
            return build_scaled_space(self.train_items, self.get_statistics, work)
        if name == "spectral":
            return Space.from_transform(self.train_items, self._get_spectra, work)
        if name == "unshared":
            return self._fit_tanimoto_space(work)
        return build_distance_space(
            name,
            self.train_items,
            partial(self._compute_distances, name),
            MAX_EXACT_ITEM_COUNT,
            self.settings["seed"],
            work,
        )

    def phrase(self, space: str) -> str:
        return PHRASES[space]

    def record_notes(self, content: Graphs, work: RunContext) -> None:
        if self.get_union(self.train_items.content, work).has_shared_nodes:
            work.note("The graphs share their nodes, which were matched by name.")
        else:
            text = "The graphs do not share their nodes, so a node's name means nothing outside its own graph."
            work.note(text, warning=self.main == "laplacian")

    def _get_or_compute[Value](
        self, name: str, content: Graphs, work: RunContext, compute: Callable[[], Value]
    ) -> Value:
        work.progress("Measuring the graphs")
        train_content = self.train_items.content
        return work.cache.get(("graphs", name, content is train_content), (train_content, content), compute)

    def _fit_tanimoto_space(self, work: RunContext) -> Space:
        """Normalise the distance between label counts by graph size; otherwise a small graph is never far."""
        counts = self.space("wl", work)
        anchors = self.train_items if counts.landmarks is None else self.train_items[counts.landmarks]

        def count_labels(items: Subset[Graphs]) -> np.ndarray:
            return (WL_ITERATION_COUNT + 1) * np.array([len(items.content.graphs[row].nodes) for row in items.rows])

        def transform(items: Subset[Graphs], work: RunContext) -> np.ndarray:
            unshared = self.get_rows("wl", items, work) ** 2
            union_sizes = (count_labels(items)[:, None] + count_labels(anchors) + unshared) / 2
            return np.sqrt(unshared / np.maximum(union_sizes, 1))

        return replace(counts, rows=transform(self.train_items, work), place=transform)

    def _get_spectra(self, items: Subset[Graphs], work: RunContext) -> np.ndarray:
        content = items.content
        return items.pick(
            self._get_or_compute(
                "spectra",
                content,
                work,
                lambda: structure.compute_spectra(DisjointUnion(content.graphs), work.progress),
            )
        )

    def _compute_sparse_features(self, name: str, content: Graphs, work: RunContext) -> csr_array:
        if name == "wl":
            return structure.count_wl_labels(self.get_union(content, work), WL_ITERATION_COUNT).sqrt()
        edge_weights = self.get_connections(content, work)
        if name == "laplacian":
            return structure.compute_laplacian_rows(self.get_union(content, work), edge_weights)
        return edge_weights.weights.sign().multiply(abs(edge_weights.weights).sqrt())

    def _compute_distances(
        self, name: str, items: Subset[Graphs], others: Subset[Graphs], work: RunContext
    ) -> np.ndarray:
        features, rows = self._compute_sparse_features(name, items.content, work), self.get_union_indices(items)
        squared_norms, other_features = features.multiply(features).sum(axis=1), features[others.rows].T.tocsr()

        def measure_block(block: slice) -> np.ndarray:
            norm_sums = squared_norms[rows[block], None] + squared_norms[others.rows]
            squares = norm_sums - 2 * (features[rows[block]] @ other_features).toarray()
            return np.sqrt(np.where(squares > 1e-12 * norm_sums, squares, 0))

        blocks = create_chunk_slices(len(rows), min(200, int(5e7 / max(other_features.nnz, 1))))
        return np.concatenate(list(map_in_threads(measure_block, blocks, work.progress, "Measuring distances")))
