"""The handlers of the RPCs. They only translate messages."""
