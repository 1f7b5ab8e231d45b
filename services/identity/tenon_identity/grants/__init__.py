"""Which permission sets and positions each user holds."""
