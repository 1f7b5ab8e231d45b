"""SQL on record tables, joined from fragments."""
