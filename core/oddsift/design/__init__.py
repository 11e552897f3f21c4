"""The study design: which items are replicates, and what it leads one to expect of each value."""
