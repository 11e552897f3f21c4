"""Abbreviates item names, keeping the parts that distinguish them."""

import os
import re

import pandas as pd

from oddsift_gui.figures.name_fitting import NameFitter

LONG_NAME_LENGTH = 16  # characters
MAX_NAME_LENGTH = 22  # characters
SUBSAMPLE_SIZE = 200
CONTEXT_LENGTH = 3  # characters that are kept past the first that differs


def find_common_suffix(ids: pd.Index) -> str:
    """Return the suffix common to long `ids`, such as "_ses-1.graphml", or an empty string."""
    sample = list(ids[:: len(ids) // SUBSAMPLE_SIZE + 1])
    suffix = os.path.commonprefix([name[::-1] for name in sample])[::-1]
    whole_words = re.search(r"[._ -].*[a-zA-Z].*", suffix)
    if whole_words is None or max(map(len, sample)) <= LONG_NAME_LENGTH or whole_words[0] in sample:
        return ""
    return whole_words[0]


def abbreviate_names(ids: pd.Index, items: list[int], max_length: int = MAX_NAME_LENGTH) -> tuple[str, ...]:
    """Return the names of `items` within `max_length`.

    The parts most frequent in `ids` are dropped first; the rest is truncated around the first character that differs.
    """
    suffix, fitter = find_common_suffix(ids), NameFitter(ids)
    short = [fitter.fitted(name.removesuffix(suffix), lambda text: len(text) <= max_length) for name in ids[items]]
    ordered, prefix_lengths = sorted(set(short)), dict.fromkeys(short, 0)
    for pair in zip(ordered, ordered[1:], strict=False):
        prefix_lengths |= {name: max(prefix_lengths[name], len(os.path.commonprefix(pair))) for name in pair}
    return tuple(_truncate_around(name, prefix_lengths[name], max_length) for name in short)


def abbreviate_all_names(names: pd.Index, max_length: int = MAX_NAME_LENGTH) -> tuple[str, ...]:
    return abbreviate_names(names, list(range(len(names))), max_length)


def truncate_name(name: str, max_length: int = 12) -> str:
    """Keep the end of a long `name`, where files and samples usually differ."""
    return name if len(name) <= max_length else "…" + name[1 - max_length :]


def _truncate_around(name: str, difference_index: int, max_length: int) -> str:
    end = max(difference_index + CONTEXT_LENGTH, max_length - 1)
    return truncate_name(name if len(name) <= end + 1 else name[:end] + "…", max_length)
