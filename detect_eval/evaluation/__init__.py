"""From two tables to an evaluation, in this process or on Dask."""
