"""A release: one version of one package, without its secrets."""

import hashlib
from collections.abc import Sequence

import msgspec

from tenon_model import clock, jsontext
from tenon_model.errors import Issue, Reason, quoted, refusal
from tenon_model.items.checksums import canonical, checksum
from tenon_model.items.secrets import without_secrets
from tenon_model.keys import PACKAGE
from tenon_model.packages.artifacts import OMITTED, write_artifact
from tenon_model.packages.bundles import Bundle
from tenon_model.packages.records import PackageRecord


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What can be told of a release without reading its artifact."""

    name: str
    item_count: int
    description: str = ""
    dependencies: dict[str, str] = {}
    siblings: dict[str, str] = {}
    """The other packages of the artifact that it came in, with their versions."""
    omitted_secrets: list[dict[str, str]] = []


class Release(msgspec.Struct, frozen=True):
    """One published version of a package."""

    package_id: str
    version: str
    checksum: str
    facts: Facts
    published_at: int
    published_by: str
    yanked_at: int | None = None

    @property
    def yanked(self) -> bool:
        return self.yanked_at is not None


class Submission(msgspec.Struct, frozen=True):
    """A release that is not in the catalog yet."""

    release: Release
    artifact: str


def submissions(bundles: Sequence[Bundle], publisher: str) -> list[Submission]:
    """One for each package of an artifact."""
    if issues := [issue for bundle in bundles for issue in _misnamed_objects(bundle)]:
        raise refusal(Reason.NAMESPACE_PREFIX, "The artifact cannot be released", issues)
    versions = {bundle.manifest["id"]: bundle.manifest["version"] for bundle in bundles}
    found, now = [], clock.now()
    for bundle in bundles:
        record, artifact = PackageRecord(bundle.manifest), write_artifact(bundle)
        facts = Facts(
            name=bundle.manifest["name"],
            item_count=len(bundle.items),
            description=bundle.manifest.get("description") or "",
            dependencies=record.dependencies,
            siblings={package_id: version for package_id, version in versions.items() if package_id != record.id},
            omitted_secrets=artifact.get(OMITTED, []),
        )
        release = Release(record.id, record.version, _checksum(bundle), facts, now, publisher)
        found.append(Submission(release, jsontext.dump(artifact)))
    return found


def _misnamed_objects(bundle: Bundle) -> list[Issue]:
    """Objects share one flat space of names, and the prefix keeps releases from colliding in it."""
    record = PackageRecord(bundle.manifest)
    if not record.namespace:
        return []
    prefix = f"{record.namespace}_"
    message = f"an object of {record.id} must start with {quoted(prefix)}, and hold no '__'. Rename it."
    return [
        Issue(f"object/{item.name}/name", message, "namespace_prefix")
        for item in bundle.items
        if item.type == "object" and (not item.name.startswith(prefix) or "__" in item.name)
    ]


def _checksum(bundle: Bundle) -> str:
    """Equal for artifacts that install alike, whatever their form, spacing and secrets."""
    items = [(item.type, checksum(item.type, without_secrets(item.type, item.body)[0])) for item in bundle.items]
    extras, _ = without_secrets(PACKAGE, bundle.extras)
    return f"sha256:{hashlib.sha256(canonical([bundle.manifest, extras, items])).hexdigest()}"
