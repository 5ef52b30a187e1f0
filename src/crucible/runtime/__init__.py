"""The trio side: interlays, runs and the evidence pump."""
