"""Alembic finds these by their path."""
