"""Crucible as a library, inside a gateway."""
