"""The gRPC services. They only translate between messages and the doors or the ledger."""
