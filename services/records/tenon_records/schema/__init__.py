"""The definitions and rights that a request works from."""
