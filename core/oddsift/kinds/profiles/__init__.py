"""Omics matrices: samples with many like features."""
