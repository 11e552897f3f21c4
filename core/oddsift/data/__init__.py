"""The output of the readers and the input of an analysis: a Dataset, its content and its import log."""

from oddsift.data.content import (
    Content,
    Curves,
    Distances,
    Graph,
    Graphs,
    ImageFile,
    Images,
    Nodes,
    Profiles,
    Shapes,
    Table,
)
from oddsift.data.dataset import Dataset, ImportLog, Note, Role, Skipped, Source
from oddsift.data.design import Design
from oddsift.data.sheet import SourceCells, TypedCells
from oddsift.data.subset import Subset

__all__ = [
    "Content",
    "Curves",
    "Dataset",
    "Design",
    "Distances",
    "Graph",
    "Graphs",
    "ImageFile",
    "Images",
    "Nodes",
    "Note",
    "Profiles",
    "ImportLog",
    "Role",
    "Shapes",
    "SourceCells",
    "Skipped",
    "Source",
    "Subset",
    "Table",
    "TypedCells",
]
