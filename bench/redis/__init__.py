"""The Redis suites."""
