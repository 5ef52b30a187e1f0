"""What is particular to each kind of endpoint, outside the hot path."""
