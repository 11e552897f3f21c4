"""Shapes: drawings, tracks, outlines and landmarks."""
