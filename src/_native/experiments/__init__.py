"""Experiments on Python callables: what runs on the path of the caller, and the lanes of the contenders."""
