"""Fit once, then only read: the Model, with its groups, tests and calibration."""
