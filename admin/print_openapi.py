"""Prints the document of `GET /api/v1/openapi.json` without a server, for the page's types."""

import json
import sys

from tenon_gateway.openapi import describe
from tenon_gateway.routes import declared_routes
from tenon_rpc.channel import Channel
from tenon_rpc.services import SERVICES

never_dialled = Channel(None, dict.fromkeys(SERVICES, "127.0.0.1:0"))
json.dump(describe(list(declared_routes(never_dialled)), "0"), sys.stdout)
