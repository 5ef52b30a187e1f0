"""Compare a replacement endpoint with production on live traffic."""
