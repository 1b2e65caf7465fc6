"""From a kernel to machine code, which later runs load without importing Numba."""
