"""Named numbers, as tables have them and as the other kinds have summary statistics."""
