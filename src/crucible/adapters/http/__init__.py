"""HTTP/1.1 services."""
