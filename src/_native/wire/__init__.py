"""Protocols and formats. No sockets, no clock."""
