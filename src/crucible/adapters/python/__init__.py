"""Python functions, which only a tap in their own process can call."""
