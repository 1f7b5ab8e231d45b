"""How many bytes each organization makes Tenon keep, and the quotas on them."""
