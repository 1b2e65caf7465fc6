"""Pairs from overlaps, under each rule."""
