"""Kernels that know nothing of sockets or protocols."""
