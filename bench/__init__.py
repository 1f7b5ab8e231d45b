"""`make bench`: Tenon beside ObjectStack, and Tenon as it grows."""
