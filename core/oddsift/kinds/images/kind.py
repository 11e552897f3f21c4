"""The `Kind` definition for images."""

from oddsift.kinds.base import Kind
from oddsift.kinds.images.explain import ImageExplainer
from oddsift.kinds.images.features import ImageFeatures
from oddsift.kinds.images.measuring import ImageMatcher, get_preliminary_space
from oddsift.kinds.images.recipe import build_default_ensemble

IMAGES = Kind(
    "a set of images",
    ImageFeatures,
    build_default_ensemble,
    ImageExplainer,
    ImageMatcher(),
    distances={"model": "Pretrained image model", "descriptors": "Built-in descriptors", "pixels": "Pixels"},
    get_preliminary_space=get_preliminary_space,
)
