"""Loops over arrays, written once and run either by Python or by Numba."""
