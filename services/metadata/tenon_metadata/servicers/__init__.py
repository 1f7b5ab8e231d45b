"""The gRPC services. They only translate between messages and the commands or the ledger."""
