"""The typed client of the API. docs/client.md shows how to use it."""

from crucible.client.client import Client

__all__ = ["Client"]
