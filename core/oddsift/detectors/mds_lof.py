"""The geometric method: distance, classical MDS, local outlier factor."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.base import DIMENSIONS, NEIGHBOURS, Detector, describe_clamping
from oddsift.detectors.lof import LocalOutlierFactor
from oddsift.numerics.axes import PrincipalAxes
from oddsift.numerics.mds import ClassicalMds
from oddsift.numerics.neighbours import PRECOMPUTED
from oddsift.progress import Progress


@dataclass
class MdsLof(Detector):
    """For Euclidean rows MDS is PCA, so no matrix of distances is built. `metric` may be "precomputed".

    Parameters
    ----------
    dimensions : int, optional
        Of the embedding. Default 2.
    k : float, optional
        Neighbours: a count or, below 1, a fraction of the rows. Default 0.75.
    metric : {"euclidean", "precomputed"}
    seed : int
        For the sample of anchors, above 20,000 rows.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    dimensions_ : int
        The dimensions that were used.
    """

    name: ClassVar = "mds-lof"
    label: ClassVar = "Map and local outlier factor"
    citation: ClassVar = (
        "Herrmann M, Pfisterer F, Scheipl F. A geometric framework for outlier detection in high-dimensional data."
    )
    settings: ClassVar = (DIMENSIONS, NEIGHBOURS)
    power: ClassVar = 0.25

    dimensions: int | None = None
    k: float | None = None
    metric: str = "euclidean"
    seed: int = 0

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        progress("Drawing the map")
        self.dimensions_ = min(self.dimensions or 2, rows.shape[1], len(rows) - 1)
        if self.metric == PRECOMPUTED:
            scaling = ClassicalMds.fit(rows, self.dimensions_)
            self.centre_, self.weights_ = scaling.mean_squares, scaling.weights
        else:
            axes = PrincipalAxes.fit(rows)
            self.centre_, self.weights_ = axes.centre, axes.directions[:, : self.dimensions_]
        lof = self._create_lof().fit(self._embed(rows), progress)
        vars(self).update({f"lof_{name}": value for name, value in lof.state().items()})
        return lof.scores_

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        return self._restore_lof().score(self._embed(rows), progress)

    def _embed(self, rows: np.ndarray) -> np.ndarray:
        if self.metric == PRECOMPUTED:
            return ClassicalMds(self.centre_, self.weights_, np.zeros(0)).place(rows)
        return PrincipalAxes(self.centre_, self.weights_, np.zeros(0), 0).project(rows, self.dimensions_)

    def _create_lof(self) -> LocalOutlierFactor:
        return LocalOutlierFactor(k=0.75 if self.k is None else self.k, seed=self.seed)

    def _restore_lof(self) -> LocalOutlierFactor:
        state = {name[4:]: value for name, value in self.state().items() if name.startswith("lof_")}
        return self._create_lof().restore(state)

    def describe(self) -> str:
        return f"{self._restore_lof().describe()} on a classical MDS embedding in {self.dimensions_} dimensions"

    def caveats(self) -> list[str]:
        return describe_clamping("dimensions", self.dimensions, self.dimensions_) + self._restore_lof().caveats()
