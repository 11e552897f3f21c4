"""Caches the design codes of each data set, for the features of a designed model."""

from typing import Any
from weakref import WeakKeyDictionary

from oddsift.data import Content, Dataset, Subset
from oddsift.design.levels import DesignCodes, DesignEncoding


class DesignEncoder:
    def __init__(self, encoding: DesignEncoding, content: Content) -> None:
        self.levels = encoding
        self._codes_by_content: WeakKeyDictionary[Content, DesignCodes] = WeakKeyDictionary(
            {content: encoding.dataset_codes}
        )

    def encode_dataset(self, dataset: Dataset, content: Content) -> DesignCodes:
        """Return and cache the design codes of `dataset`. `content` is its content as analysed."""
        if content not in self._codes_by_content:
            self._codes_by_content[content] = self.levels.places(dataset)
        return self._codes_by_content[content]

    def get_codes(self, items: Subset[Any]) -> DesignCodes:
        return self._codes_by_content[items.content][items.rows]
