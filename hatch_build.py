"""Generates the stubs for protos/ into libs/api whenever the package is built or installed."""

import os
import shutil
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from google.api import http_pb2
from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StubsHook(BuildHookInterface):
    """Generates the stubs when the project is built."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        protos, out = Path(self.root, "protos"), Path(self.root, "libs", "api")
        package = out / "tenon"
        package.mkdir(exist_ok=True)  # kept rather than remade: uv's cache key watches this folder
        for area in package.glob("*/"):
            shutil.rmtree(area)

        # protoc finds mypy-protobuf's plugins on PATH.
        os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)
        includes = [protos, Path(http_pb2.__file__).parents[2], files("grpc_tools") / "_proto"]
        arguments = [
            *(f"--proto_path={include}" for include in includes),
            *(f"--{kind}_out={out}" for kind in ("python", "grpc_python")),
            f"--descriptor_set_out={package / 'descriptors.binpb'}",
            "--include_source_info",  # the comments, for the OpenAPI document
            f"--mypy_out=quiet:{out}",
            f"--mypy_grpc_out=quiet,only_sync:{out}",
            *(str(proto) for proto in sorted(protos.glob("tenon/**/*.proto"))),
        ]
        if protoc.main(["protoc", *arguments]) != 0:
            raise RuntimeError("protoc failed; its messages are above")

        for folder in (package, *package.glob("*/"), *package.glob("*/*/")):
            (folder / "__init__.py").touch()
        (package / "py.typed").touch()
