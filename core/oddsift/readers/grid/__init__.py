"""Grids of cells, and finding the blocks of data in them."""
