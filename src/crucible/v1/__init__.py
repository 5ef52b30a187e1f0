"""The API's messages, written by scripts/generate-protos."""
