"""Goes beyond the figures: why errors happen, where, how sure a figure is, and what changed between runs."""
