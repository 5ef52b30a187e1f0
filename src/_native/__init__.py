"""The hot path, in Cython. Its threads run without the GIL."""
