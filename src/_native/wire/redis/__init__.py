"""RESP2 and RESP3, as Redis and Valkey speak them."""
