"""The HTTP suites, with their peers, backends and load generator."""
