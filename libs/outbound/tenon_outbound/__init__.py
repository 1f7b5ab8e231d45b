"""Calls to the outside: HTTP under the operator's policy, and mail."""
