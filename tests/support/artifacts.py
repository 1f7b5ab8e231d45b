"""Small artifacts, and the marketplace's routes. A package `shop` has the id com.example.shop."""

from tests.support.items import rows
from tests.support.stack import ok

INSTALL = "/marketplace/install-local"


def package_id(name):
    return f"com.example.{name}"


def artifact(name, version="1.0.0", needs=None, **lists):
    manifest = {"id": package_id(name), "name": name.title(), "version": version, "type": "app", "namespace": name}
    if needs:
        manifest["dependencies"] = {package_id(needed): wanted for needed, wanted in needs.items()}
    return {"manifest": manifest, **lists}


def together(*artifacts):
    """One artifact of several packages, whose top level names the first."""
    flat = [each["manifest"] | {key: value for key, value in each.items() if key != "manifest"} for each in artifacts]
    return {"manifest": artifacts[0]["manifest"], "packages": [{"manifest": each} for each in flat]}


def seed(object_name, *records):
    return {"object": object_name, "records": list(records)}


def send(client, document, **options):
    """Installs an artifact. The answer may be a refusal."""
    return client.post(INSTALL, {"manifest": document}, **options)


def request(client, name, version=None, **options):
    """Installs from the catalog. The answer may be a refusal."""
    return client.post(INSTALL, {"packageId": package_id(name), "versionId": version}, **options)


def release(client, document, **options):
    return client.post("/marketplace/releases", {"artifact": document}, **options)


def stock(client, *artifacts):
    for each in artifacts:
        ok(release(client, each))


def yank(client, name, version, **options):
    return client.post(f"/marketplace/packages/{package_id(name)}/releases/{version}/yank", **options)


def installed(client):
    """Each managed package's version, by its short name."""
    return {each["packageId"].rpartition(".")[2]: each["version"] for each in ok(client.get(INSTALL))["items"]}


def by_name(client, object_name):
    return {record["name"]: record for record in rows(client, object_name)}
