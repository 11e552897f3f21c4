"""The return type of the generators. The annotation "Planted" names the anomaly that was injected into an item."""

from collections.abc import Sequence

from oddsift.data import Content

# The content; its ids, or their prefix; its annotations.
GeneratorOutput = tuple[Content, str | list[str], dict[str, Sequence[str] | Sequence[float]]]
NO_ANOMALY = "nothing"


def build_anomaly_labels(item_count: int, anomalies: dict[int, str]) -> list[str]:
    return [anomalies.get(item, NO_ANOMALY) for item in range(item_count)]
