"""Caches the intermediate values that a result's explanations share, for the lifetime of its data set."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from oddsift.cache import Cache
from oddsift.data import Dataset
from oddsift.results.result import Result
from oddsift.work import RunContext

_CACHES: WeakKeyDictionary[Dataset, Cache] = WeakKeyDictionary()


def get_run_context(result: Result) -> RunContext:
    return RunContext(_CACHES.setdefault(result.pool, Cache()))


def get_or_compute[Value](result: Result, key: Hashable, compute: Callable[[], Value]) -> Value:
    """Return the cached value of `compute()`. Copies of `result` at other error rates share it."""
    # The array is held, and so cannot be mistaken for another result's.
    return get_run_context(result).cache.get(key, _IdentityKey(result.unsuspected), compute)


@dataclass(frozen=True, eq=False)
class _IdentityKey:
    array: np.ndarray

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _IdentityKey) and other.array is self.array
