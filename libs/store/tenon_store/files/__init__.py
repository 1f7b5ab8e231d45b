"""Files: their descriptions, their bytes, and the records that hold them."""
