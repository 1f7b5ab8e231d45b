"""The Python client of Tenon's gRPC API."""

from tenon_client import errors
from tenon_client.client import Client
from tenon_client.errors import TenonError
from tenon_client.writes import Options

__all__ = ["Client", "Options", "TenonError", "errors"]
