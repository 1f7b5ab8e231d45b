"""What Tenon does with each key of ObjectStack's schemas for objects, extensions and permission sets."""
