"""`crucible demo`: a small order service and two rewrites of it, one with a bug, compared on real HTTP traffic."""
