"""Transports. No rule lives here."""
