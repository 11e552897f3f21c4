"""Collections of graphs, such as connectomes and molecules, and the nodes of a single graph."""
