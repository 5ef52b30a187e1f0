"""Redis and Valkey, which are one kind because they share a protocol."""
