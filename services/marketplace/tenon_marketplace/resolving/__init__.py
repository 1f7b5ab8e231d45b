"""Chooses the versions to install. It knows no database and no RPC."""
