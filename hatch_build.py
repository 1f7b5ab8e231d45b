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
            build_site(root / "admin", ".", root / STATIC / "admin")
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
    """Builds in `source`, and copies `dist` and any licence from `package`. Not if the inputs are as they were."""
    inputs = sorted(each for each in (*source.glob("*"), *source.glob("src/**/*")) if each.is_file())
    named = (each.relative_to(source).as_posix().encode() + each.read_bytes() for each in inputs)
    digest = hashlib.sha256(b"".join(named)).hexdigest()
    stamp = out.with_suffix(".sha256")
    if out.is_dir() and stamp.exists() and stamp.read_text() == digest:
        return
    stamp.unlink(missing_ok=True)
    for command in ("ci --omit=dev --ignore-scripts --no-audit --no-fund", "run build --if-present"):
        subprocess.run(["npm", *command.split(), "--loglevel=error"], cwd=source, check=True)
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(source / package / "dist", out)
    for licence in (source / package).glob("LICENSE"):
        shutil.copy(licence, out)
    for file in [each for each in out.rglob("*") if each.suffix in COMPRESSED]:
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), compresslevel=6, mtime=0))
    stamp.write_text(digest)
