"""One file for each change to the schema. A released one is never edited."""
