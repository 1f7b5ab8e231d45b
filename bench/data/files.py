"""A file of 100 MB, up and down. Each figure is from a server that has moved only a small file before."""

import hashlib
import os
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from bench.data.costs import Cost, cost_of, server
from tenon_client import Client
from tenon_model import limits
from tests.support.files import s3_server
from tests.support.processes import Deployment

_TARGET = 20


def measure(folder: Path, database: str) -> Iterator[Cost]:
    (source := folder / "large.bin").write_bytes(os.urandom(limits.FILE_BYTES))
    with s3_server(folder) as variables:
        stores = {"database": {}, "S3": variables | {"OS_STORAGE_URL": "s3://tenon/files"}}
        for (store, settings), way in product(stores.items(), ("REST", "gRPC")):
            with server(folder / f"{store}-{way}", database, **settings) as deployment:
                token = deployment.sign_in().token
                with Client(deployment.addresses["records"], token) as client:
                    list(client.files.chunks(client.files.upload(b"warm", "small").id))
                    transfer = _over_grpc(client, source) if way == "gRPC" else _over_rest(deployment, token, source)
                    for step in ("Upload", "Download"):
                        yield cost_of(deployment, f"{step} 100 MB, {way}, {store}", _TARGET, partial(next, transfer))


def _over_grpc(client: Client, source: Path) -> Iterator[None]:
    file = client.files.upload(source)
    yield
    _compare(client.files.chunks(file.id), source)
    yield


def _over_rest(deployment: Deployment, token: str, source: Path) -> Iterator[None]:
    headers = {"Authorization": f"Bearer {token}"}
    with source.open("rb") as body:
        answer = deployment.http.post("/storage/files", params={"filename": source.name}, content=body, headers=headers)
    yield
    with deployment.http.stream("GET", f"/storage/files/{answer.json()['data']['fileId']}", headers=headers) as copy:
        _compare(copy.iter_bytes(), source)
    yield


def _compare(chunks: Iterator[bytes], source: Path) -> None:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    with source.open("rb") as original:
        if digest.digest() != hashlib.file_digest(original, "sha256").digest():
            raise SystemExit("The download differs from the upload.")
