"""A differential test: the same requests go to Tenon and to ObjectStack, and their answers are compared."""
