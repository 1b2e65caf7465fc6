"""Reads JSON records from bytes into columns."""
