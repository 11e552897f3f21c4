"""The `Kind` of each content type."""

from oddsift import data
from oddsift.kinds.base import Kind
from oddsift.kinds.curves.kind import CURVES
from oddsift.kinds.distances.kind import DISTANCES
from oddsift.kinds.graphs.kind import GRAPHS, NODES
from oddsift.kinds.images.kind import IMAGES
from oddsift.kinds.profiles.kind import PROFILES
from oddsift.kinds.shapes.kind import SHAPES
from oddsift.kinds.table.kind import TABLE

KINDS: dict[type, Kind] = {
    data.Table: TABLE,
    data.Profiles: PROFILES,
    data.Curves: CURVES,
    data.Shapes: SHAPES,
    data.Images: IMAGES,
    data.Graphs: GRAPHS,
    data.Nodes: NODES,
    data.Distances: DISTANCES,
}
