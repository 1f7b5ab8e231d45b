"""Where each type of item names other items and fields. Listing references and rewriting them both read this."""
