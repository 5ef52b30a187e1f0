"""Reading a large run: summaries, timeseries, the request list and export."""
