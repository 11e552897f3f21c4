"""Routine checks in the window and as PDF: saved references, their control charts, and a watched directory."""
