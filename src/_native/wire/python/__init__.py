"""Calls of Python functions: the bytes that stand for their results, and the way back to fields."""
