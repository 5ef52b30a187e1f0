"""Replies as trees of fields, and what it means for two of them to be equivalent. Nothing here knows a format."""
