"""`tenon serve`: runs the services until SIGINT or SIGTERM."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tenon_cli import welcome
from tenon_cli.folder import DataFolder
from tenon_cli.settings import Settings
from tenon_cli.wiring import Node
from tenon_model import jsontext, limits
from tenon_model.errors import BootError
from tenon_model.jsontext import Document


def serve(only: str | None, data: Path, host: str, http_port: int, grpc_port: int, packages: Sequence[Path]) -> None:
    if packages and only not in (None, "metadata"):
        raise BootError("--package is for `tenon serve` and `tenon serve metadata`.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.INFO)
    logging.getLogger("alembic").setLevel(logging.WARNING)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    settings = Settings.read(os.environ)
    artifacts = [(str(path), _read_artifact(path)) for path in packages]
    serves_http = only in (None, "gateway")
    shown_host = f"[{host}]" if ":" in host else host
    if serves_http:
        from tenon_gateway import app, server

        http_port = server.claim_port(host, http_port)

    with closing(Node(settings, DataFolder(data), only, artifacts, welcome.show_password)) as node:
        node.open()
        if only != "gateway":
            grpc_port = node.listen(f"{shown_host}:{grpc_port}")
        node.start()
        gc.freeze()  # what the start built lasts as long as the process, so no collection need look at it again
        if not serves_http:
            print(f"Tenon's {only} service is ready on {shown_host}:{grpc_port}.", flush=True)
            threading.Event().wait()

        url = f"http://{shown_host}:{http_port}/api/v1"
        text = (
            f"Tenon's gateway is ready at {url}." if only else welcome.compose(node, url, f"{shown_host}:{grpc_port}")
        )
        server.serve(
            app.create_app(node.public, settings.cors_origins), host, http_port, lambda: print(text, flush=True)
        )


def _read_artifact(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            data = file.read(limits.BODY_BYTES + 1)
    except OSError as error:
        raise BootError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limits.BODY_BYTES:
        raise BootError(f"{path} is larger than {limits.BODY_BYTES // 1024**2} MB, which is the limit.")
    return jsontext.parse_document(jsontext.decode(data, str(path)), str(path))
