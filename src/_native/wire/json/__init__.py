"""JSON, read into a tree of fields."""
