"""Caches intermediate results, so that a changed setting recomputes only what depends on it."""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from oddsift import __version__

# Expensive arrays, such as a network's weights, keyed by a fingerprint of their inputs. Projects store these.
type Arrays = Mapping[str, np.ndarray]
type FittedArrays = Mapping[str, Arrays]


class Cache:
    """Each slot holds only its latest value, so memory does not grow with the number of runs."""

    def __init__(self, saved: FittedArrays | None = None) -> None:
        self.saved: dict[str, Arrays] = dict(saved or {})
        self._slots: dict[Hashable, tuple[object, Any] | None] = {}

    def get[Value](self, slot: Hashable, depends_on: object, compute: Callable[[], Value]) -> Value:
        entry = self._slots.get(slot)  # held locally, since another thread may refill the slot
        if entry is None or entry[0] != depends_on:
            entry = self._slots[slot] = None  # frees the old value before the new one is made
            entry = self._slots[slot] = (depends_on, compute())
        return entry[1]


@cache
def compute_source_hash(*packages: str) -> str:
    """Return a hash of the version and the source of `packages`. A bundle has no source, so only its version counts."""
    digest = hashlib.sha256(__version__.encode())
    for package in packages:
        for path in sorted(Path(__file__).with_name(package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
