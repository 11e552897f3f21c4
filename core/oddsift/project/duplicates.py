"""Chooses the copies to exclude when a finding reports duplicates."""

import numpy as np
import pandas as pd

from oddsift.project.review import Review
from oddsift.results.finding import Finding


def select_surplus_copies(finding: Finding, review: Review) -> np.ndarray:
    """Return the items of a "duplicate" `finding`, less one of each set: a kept one, or else the first not excluded."""
    items, facts = finding.items, finding.facts
    if "sets" in facts and "set_indices" not in facts:  # stored by Oddsift 0.3.0 or earlier, with only one set known
        items = np.array(facts["example"])
    set_indices = np.array(facts.get("set_indices", np.zeros(len(items), int)))
    order = np.lexsort((items, ~review.get_verdict_mask("keep")[items], review.get_verdict_mask("exclude")[items]))
    return np.sort(items[order][pd.Index(set_indices[order]).duplicated()])
