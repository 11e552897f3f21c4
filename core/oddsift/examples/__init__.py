"""Data to try Oddsift on, one set or more of each kind. All of it is generated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oddsift.data import Dataset


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    kind: str
    generator: str  # a key of `generators.GENERATORS`; that module is too slow to import for the start screen
    design: str = ""  # one word, shown where it is more informative than `kind`

    def make(self, seed: int = 0) -> Dataset:
        from oddsift.examples import generators

        return generators.generate_dataset(self.generator, self.title, seed)


EXAMPLES: Mapping[str, Example] = {
    example.generator: example
    for example in (
        Example("Blood panel", "240 mice, with a slip, a mix-up and a giant", "table", "blood_panel"),
        Example(
            "Treatments", "Five treatments of eight cultures, one with a slip", "table", "treatments", "replicates"
        ),
        Example("ELISA plate", "A standard curve and 24 sera, with two bad wells", "table", "elisa_plate", "doses"),
        Example("qPCR plate", "Triplicates, with a late well and an empty one", "table", "qpcr_plate", "replicates"),
        Example("Gene counts", "18 libraries, one degraded and one shallow", "table", "gene_counts", "omics"),
        Example("Control runs", "A month of runs, with a drift, a slip and a short injection", "table", "control_runs"),
        Example("Dose and response", "300 wells on a curve, three of them off it", "table", "standard_curve"),
        Example("Curves of another shape", "100 arcs among waves and noise", "curves", "curves_by_shape"),
        Example("Shifted curves", "Beta densities, 10 moved up or down", "curves", "curves_by_shift"),
        Example("Drawn spirals", "Steady hands and two with a tremor", "shapes", "spirals"),
        Example("Cell images", "A blurred, a scratched and an empty frame", "images", "cell_images"),
        Example("Random graphs", "100 sparse graphs and 10 dense ones", "graphs", "random_graphs"),
        Example("Strain distances", "Three of 50 isolates are unrelated", "distances", "strain_distances"),
    )
}
