"""Per-image features, computed once from each file and then cached."""

import contextlib
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from oddsift import image_model
from oddsift.cache import Arrays
from oddsift.data import Dataset, ImageFile, Images
from oddsift.errors import OddsiftError
from oddsift.kinds.base import ReferenceMatcher
from oddsift.kinds.images import descriptors
from oddsift.kinds.images.pixels import scale_to_unit_range
from oddsift.parallel import map_in_threads
from oddsift.work import RunContext

# Stored features are reused only under the same revision. It is counted by hand, and not stamped from the source,
# since a project whose image files are gone cannot be measured again as well. A test notices when it is due.
REVISION = 1
FROM_PREVIEWS = "from previews"  # marks features for which the files were not at hand


def compute_fingerprint(images: Images, with_model: bool, revision: int = REVISION) -> str:
    digest = hashlib.sha256(repr((images.low, images.high, images.files)).encode())
    for preview in images.previews:
        digest.update(np.ascontiguousarray(preview).data)
    return f"images-{revision}-{'model' if with_model else 'plain'}-{digest.hexdigest()[:16]}"


class ImageMatcher(ReferenceMatcher[Images]):
    def measured(self, content: Images, settings: Mapping[str, Any], work: RunContext) -> Images:
        """With the distance "auto", use the model if its features are cached, or if it and the files are available."""
        distance, is_cached = settings["distance"], compute_fingerprint(content, True) in work.cache.saved
        if content.features and (distance != "model" or "whole" in content.features):
            return content
        available = bool(image_model.find_model_directory()) and _has_files(content)
        with_model = (
            distance == "model"
            or (is_cached and distance != "auto")
            or (distance == "auto" and (is_cached or available))
        )
        return _attach_features(content, with_model, not _has_files(content), work)

    def aligned(self, dataset: Dataset, reference: Images, work: RunContext) -> tuple[Images, Images]:
        images = dataset.content
        assert isinstance(images, Images)
        images = replace(images, low=reference.low, high=reference.high)
        from_previews = FROM_PREVIEWS in reference.features or not _has_files(images)
        return _attach_features(images, "whole" in reference.features, from_previews, work), reference

    def joined(self, content: Images, reference: Images) -> Images:
        shared = content.features.keys() & reference.features.keys()
        features = {name: np.concatenate([content.features[name], reference.features[name]]) for name in sorted(shared)}
        return replace(
            reference,
            files=content.files + reference.files,
            previews=content.previews + reference.previews,
            features=features,
        )


def get_preliminary_space(images: Images, distance: str) -> str | None:
    return "descriptors" if distance == "model" or (distance == "auto" and image_model.find_model_directory()) else None


def _has_files(images: Images) -> bool:
    return all(Path(file.path).exists() for file in images.files if file.path)


def _attach_features(images: Images, with_model: bool, from_previews: bool, work: RunContext) -> Images:
    name = compute_fingerprint(images, with_model)
    # Features that were kept from the files stand in for those files, once they are gone.
    if from_previews and (_has_files(images) or name not in work.cache.saved):
        name += "-previews"
    slot = ("image features", images.files[0], with_model)
    features = work.get_or_compute(slot, name, lambda: _compute_features(images, with_model, from_previews, work))
    if FROM_PREVIEWS in features:
        work.note("Some image files are no longer at hand, so all images were compared by their thumbnails.", True)
    return work.cache.get((*slot, "content"), name, lambda: replace(images, features=features))


def _compute_features(images: Images, with_model: bool, from_previews: bool, work: RunContext) -> Arrays:
    from oddsift.kinds.images.network import ImageNetwork
    from oddsift.readers.images import load_image

    directory = image_model.find_model_directory()
    if with_model and not directory:
        raise OddsiftError(
            "The image model is not installed. Install it from the window or with “oddsift install-image-model”."
        )
    network = ImageNetwork(directory) if with_model and directory else None

    def measure_image(source: tuple[ImageFile, np.ndarray]) -> tuple[np.ndarray, ...]:
        file, preview = source
        # Generated images have no file, and are no larger than their previews.
        pixels = scale_to_unit_range(
            preview if from_previews or not file.path else load_image(file), images.low, images.high
        )
        return (*descriptors.compute_descriptors(pixels), *(network.features(pixels) if network else ()))

    features = {FROM_PREVIEWS: np.ones(len(images), bool)} if from_previews else {}
    sources = list(zip(images.files, images.previews, strict=True))
    with network or contextlib.nullcontext():
        for item, image_features in enumerate(
            map_in_threads(measure_image, sources, work.progress, "Looking at the images")
        ):
            for name, values in zip(("descriptors", "tiles", "whole", "patches"), image_features, strict=False):
                if not item:
                    features[name] = np.empty((len(sources), *values.shape), values.dtype)
                features[name][item] = values
    return features
