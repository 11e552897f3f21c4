"""Shortens a name to a width by dropping the parts that it has in common with the others."""

import re
from collections import Counter
from collections.abc import Callable

import pandas as pd

SUBSAMPLE_SIZE = 300
MAX_PART_COUNT = 40
_PART = re.compile(r"[^\W\d_]+[\W_]*|\d+[\W_]*|[\W_]+")


class NameFitter:
    def __init__(self, ids: pd.Index) -> None:
        sample = ids[:: len(ids) // SUBSAMPLE_SIZE + 1]
        self._counts = Counter(part for name in sample for part in set(_PART.findall(name)))

    def fitted(self, name: str, is_short_enough: Callable[[str], bool]) -> str:
        """Replace common parts of `name` until `is_short_enough` holds.

        The rarest part is kept, so it may still be too wide.
        """
        parts = _PART.findall(name)
        if len(parts) > MAX_PART_COUNT:
            return name
        # Of equally common parts, one that precedes a rare part, as in “mouse12”, is removed last.
        counts = [self._counts[part] for part in parts]
        removal_order = sorted(
            range(len(parts)), key=lambda index: (-counts[index], -counts[min(index + 1, len(parts) - 1)])
        )
        for index in removal_order[:-1]:
            if is_short_enough(name):
                break
            parts[index] = "…"
            name = re.sub(r"[\W_]*…+", "…", "".join(parts))
        return name
