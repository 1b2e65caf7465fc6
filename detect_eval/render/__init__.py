"""Overlays, plots and the terminal summary."""
