"""Figures from outcomes, one file a family."""
