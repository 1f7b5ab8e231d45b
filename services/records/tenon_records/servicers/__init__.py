"""The gRPC services. They translate messages, and hold no rule."""
