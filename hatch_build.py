"""What is generated whenever the package is built or installed: the stubs for protos/, and the gateway's pages."""

import gzip
import hashlib
import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from google.api import http_pb2
from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STATIC = "services/gateway/tenon_gateway/static"
COMPRESSED = (".js", ".mjs", ".css", ".svg", ".json")


class BuildHook(BuildHookInterface):
    """Runs when the project is built."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        generate_stubs(root)
        if shutil.which("npm"):
            build_site(root / "console", "node_modules/@objectstack/console", root / STATIC / "console")
        else:
            self.app.display_warning("npm was not found, so this Tenon will serve its API and no screens.")


def generate_stubs(root: Path) -> None:
    protos, out = root / "protos", root / "libs" / "api"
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


def build_site(source: Path, package: str, out: Path) -> None:
    """Copies the `dist` and the licence of an npm package, unless `source` is as it was the last time."""
    inputs = sorted(each for each in source.rglob("*") if each.is_file() and "node_modules" not in each.parts)
    digest = hashlib.sha256(b"".join(each.read_bytes() for each in inputs)).hexdigest()
    stamp = out.with_suffix(".sha256")
    if out.is_dir() and stamp.exists() and stamp.read_text() == digest:
        return
    stamp.unlink(missing_ok=True)
    subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"], cwd=source, check=True)
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(source / package / "dist", out)
    shutil.copy(source / package / "LICENSE", out)
    for file in [each for each in out.rglob("*") if each.suffix in COMPRESSED]:
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), compresslevel=6, mtime=0))
    stamp.write_text(digest)
