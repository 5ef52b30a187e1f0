"""Frozen types and pure rules."""
