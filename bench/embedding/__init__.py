"""What a host pays for an embedded engine."""
