"""Distance matrices from other tools."""
