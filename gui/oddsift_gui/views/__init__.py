"""The views of the whole data set, of which the workspace shows one at a time."""
