"""One class for each gRPC service. They only translate messages."""
