"""Evaluation on a Dask cluster. The shapes stay on its workers."""
