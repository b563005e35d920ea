"""Every use of numba's internals. Check this package before raising numba's ceiling."""
