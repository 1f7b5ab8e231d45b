"""`Check`: whether a set of changes may go live."""
