"""The worker processes that serve HTTP beside the command's own."""
