"""Tenon's rules as plain functions and values. No gRPC and no SQL."""
