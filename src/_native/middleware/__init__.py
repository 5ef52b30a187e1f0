"""The hot path of the ASGI and WSGI middleware."""
