"""A view of some items of a content."""

from collections.abc import Sized
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Subset[C: Sized]:
    content: C
    rows: np.ndarray  # ascending indices into the content

    @classmethod
    def from_content(cls, content: C) -> Subset[C]:
        return cls(content, np.arange(len(content)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, selection: np.ndarray | slice) -> Subset[C]:
        return Subset(self.content, self.rows[selection])

    def pick(self, values: np.ndarray) -> np.ndarray:
        """Return the subset's rows of `values`, which has one row for every item of the content."""
        return values if len(self.rows) == len(values) else values[self.rows]

    def find_indices_in(self, other: Subset[C]) -> np.ndarray:
        """Return the index in `other` of each item, or -1 if it is absent."""
        indices = np.full(len(self.content), -1)
        if self.content is other.content:
            indices[other.rows] = np.arange(len(other))
        return self.pick(indices)

    @property
    def identity(self) -> tuple[C, bytes]:
        """A cache key."""
        return self.content, self.rows.tobytes()
