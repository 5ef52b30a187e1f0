"""Declarations of C libraries, one file each."""
