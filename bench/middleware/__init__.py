"""What the middleware costs a web application."""
