"""The files with which `tenon init` begins a package."""

from pathlib import Path

from tenon_cli.source import yamltext
from tenon_cli.source.files import write_file
from tenon_cli.source.layout import MANIFEST, find_files
from tenon_model.errors import Reason, TenonError
from tenon_model.packages.manifests import read_manifest

_OBJECT = """\
name: {namespace}_task
label: Task
# Who sees a record: private, public_read, public_read_write or controlled_by_parent.
sharingModel: public_read_write
fields:
  name:
    type: text
    label: Name
    required: true
  notes:
    type: textarea
    label: Notes
"""


def begin_package(folder: Path, package_id: str) -> list[Path]:
    manifest = read_manifest({"id": package_id}, authored=True)
    manifest["name"] = package_id.rpartition(".")[2].replace("-", " ").capitalize()
    namespace = manifest.setdefault("namespace", "app")
    if folder.exists() and (found := find_files(folder).own.get(MANIFEST)):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{found} already exists. Choose another folder.")
    files = {
        folder / f"{MANIFEST}.yaml": yamltext.dump(manifest),
        folder / "objects" / f"{namespace}_task.yaml": _OBJECT.format(namespace=namespace),
    }
    new = [path for path in files if not path.exists()]
    for path in new:
        write_file(path, files[path])
    return new
