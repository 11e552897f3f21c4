"""Curves: spectra, traces, growth and amplification curves."""
