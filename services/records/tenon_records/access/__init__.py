"""What a caller may do with an object's rows and fields."""
