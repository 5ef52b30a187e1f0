"""The reactor and its connections."""
