"""Routine checks: named references, the history of results scored against each, and watched directories."""
