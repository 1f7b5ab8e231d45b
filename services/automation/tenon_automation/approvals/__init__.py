"""Approvals: the nodes, their requests, and the locks on records."""
