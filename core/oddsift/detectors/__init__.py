"""Arrays in, scores out; higher is more anomalous."""

from oddsift.detectors.base import Detector
from oddsift.detectors.deep_autoencoder import DeepAutoencoder
from oddsift.detectors.isolation_forest import IsolationForest
from oddsift.detectors.knn import NearestNeighbours
from oddsift.detectors.lof import LocalOutlierFactor
from oddsift.detectors.mahalanobis import RobustMahalanobis
from oddsift.detectors.mds_lof import MdsLof
from oddsift.detectors.mse_eig import MseAutoencoder, MseEigAutoencoder

METHODS: dict[str, type[Detector]] = {
    detector.name: detector
    for detector in (
        MseEigAutoencoder,
        MseAutoencoder,
        DeepAutoencoder,
        MdsLof,
        LocalOutlierFactor,
        NearestNeighbours,
        IsolationForest,
        RobustMahalanobis,
    )
}
