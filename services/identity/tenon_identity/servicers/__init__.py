"""One servicer for each proto file. They translate messages, and hold no rule and no SQL."""
