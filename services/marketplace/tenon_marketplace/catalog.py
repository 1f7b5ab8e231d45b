"""The catalog's statements."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_marketplace.releases import Facts, Release, Submission
from tenon_marketplace.tables import artifacts, listings, releases
from tenon_model import clock, jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.packages.versions import version_key
from tenon_model.pages import check_page
from tenon_model.structs import replace
from tenon_store.checkpoints import await_checkpoint
from tenon_store.database import Database
from tenon_store.list_sizes import admit_list
from tenon_store.locks import lock
from tenon_store.migrations import migrate
from tenon_store.queries import Query, parameter

VERSIONS = Path(__file__).with_name("versions")

_SEARCH_WORDS = 32
_SEEDS = '"data":[{'
_FACTS = msgspec.json.Decoder(Facts)
_RELEASES = sa.select(*(column for column in releases.c if column is not releases.c.yanked_by))
_OF_PACKAGE = Query(_RELEASES.where(releases.c.package_id == parameter("package_id")))
_ARTIFACT = Query(
    sa.select(artifacts.c.body).where(
        artifacts.c.package_id == parameter("package_id"), artifacts.c.version == parameter("version")
    )
)


class Catalog:
    """The releases and their artifacts. `seal` encrypts an artifact's seeds, which may hold passwords."""

    def __init__(self, database: Database, seal: Callable[[str], str]) -> None:
        migrate(database, "catalog", VERSIONS)
        self._database, self._seal = database, seal

    def seal_stored(self) -> None:
        """For what version 0.1.0 stored. It runs at each start, since a database's own backup can bring that back."""
        with self._database.write() as tx:
            if not seal_artifacts(tx, self._sealed):
                return
            tx.commit()
        await_checkpoint(self._database)

    def _sealed(self, artifact: str) -> str:
        return self._seal(artifact) if _has_plain_seeds(artifact) else artifact

    def check(self) -> None:
        self.releases_of("")

    def releases_of(self, package_id: str) -> list[Release]:
        """Newest first, yanked ones too."""
        return _newest_first(self._database.fetch(_OF_PACKAGE, package_id=package_id))

    def listed_releases(self, package_id: str) -> list[Release]:
        """As `releases_of`, for an answer."""
        with self._database.read() as tx:
            admit_list(tx, _RELEASES.where(releases.c.package_id == package_id), "Find the package by a search.")
            return _releases_in(tx, package_id)

    def artifact(self, package_id: str, version: str) -> str:
        [(body,)] = self._database.fetch(_ARTIFACT, package_id=package_id, version=version)
        return str(body)

    def search(self, query: str, size: int, skip: int) -> tuple[list[Release], int]:
        """A page of the newest releases of the packages that match, and how many match in all."""
        words = set(_folded(query).split())
        if len(words) > _SEARCH_WORDS:
            raise TenonError(Reason.INVALID_REQUEST, f"A search has at most {_SEARCH_WORDS} words.")
        check_page(size, skip)
        matching = [listings.c.words.contains(word, autoescape=True) for word in words]
        page = _RELEASES.join(listings).where(*matching).order_by(listings.c.package_id).limit(size).offset(skip)
        with self._database.read() as tx:
            total = tx.execute(sa.select(sa.func.count()).select_from(listings).where(*matching)).scalar_one()
            admit_list(tx, page, "Ask for fewer packages with `top`.")
            return list(map(_release, tx.execute(page))), total

    def add(self, submitted: Sequence[Submission], *, dry_run: bool) -> list[tuple[Release, bool]]:
        """All or none. Gives each release as the catalog has it, and whether it is new there."""
        outcomes = []
        submitted = [replace(each, artifact=self._sealed(each.artifact)) for each in submitted]
        with self._database.write() as tx:
            lock(tx, "catalog")
            for each in submitted:
                stored = same_release(_releases_in(tx, each.release.package_id), each.release)
                if stored is None:
                    _insert(tx, each)
                outcomes.append((stored or each.release, stored is None))
            if not dry_run:
                tx.commit()
        return outcomes

    def yank(self, package_id: str, version: str, user_id: str, *, dry_run: bool) -> Release:
        with self._database.write() as tx:
            lock(tx, "catalog")
            known = _releases_in(tx, package_id)
            release = next((each for each in known if each.version == version), None)
            if release is None:
                raise no_release(package_id, version, known)
            if not release.yanked:
                release = replace(release, yanked_at=clock.now())
                update = releases.update().filter_by(package_id=package_id, version=version)
                tx.execute(update.values(yanked_at=release.yanked_at, yanked_by=user_id))
                _relist(tx, package_id)
            if not dry_run:
                tx.commit()
        return release


def same_release(known: Iterable[Release], release: Release) -> Release | None:
    """The release of that version, if there is one. It must have the same content."""
    stored = next((each for each in known if each.version == release.version), None)
    if stored and stored.checksum != release.checksum:
        message = (
            f"{release.package_id} {release.version} is already released with other content, and a release never "
            "changes. Raise the version."
        )
        raise TenonError(Reason.RESOURCE_CONFLICT, message, packageId=release.package_id, version=release.version)
    return stored


def unlisted(package_id: str) -> TenonError:
    return TenonError(Reason.RESOURCE_NOT_FOUND, f"The catalog has no package {quoted(package_id)}.")


def seal_artifacts(tx: Connection, seal: Callable[[str], str]) -> bool:
    """Encrypts the seeds that stored artifacts hold as written, and tells whether there were any."""
    likely = sa.select(artifacts.c.package_id, artifacts.c.version).where(artifacts.c.body.contains(_SEEDS))
    changed = False
    for key in tx.execute(likely).mappings().all():
        if _has_plain_seeds(body := tx.execute(sa.select(artifacts.c.body).filter_by(**key)).scalar_one()):
            tx.execute(artifacts.update().filter_by(**key).values(body=seal(body)))
            changed = True
    return changed


def _has_plain_seeds(artifact: str) -> bool:
    return _SEEDS in artifact and bool(jsontext.load(artifact).get("data"))


def no_release(package_id: str, wanted: str, known: Sequence[Release]) -> TenonError:
    if not known:
        return unlisted(package_id)
    message = f"The catalog offers no release {quoted(wanted)} of {package_id}. It has {described(known)}."
    return TenonError(Reason.VERSION_NOT_FOUND, message)


def described(known: Sequence[Release]) -> str:
    shown = ", ".join(f"{each.version} (yanked)" if each.yanked else each.version for each in known[:10])
    return f"{shown} and {len(known) - 10} older" if len(known) > 10 else shown or "no release"


def _insert(tx: Connection, submission: Submission) -> None:
    release = submission.release
    key = {"package_id": release.package_id, "version": release.version}
    facts = msgspec.json.encode(release.facts).decode()
    stamps = {"published_at": release.published_at, "published_by": release.published_by}
    tx.execute(releases.insert(), {**key, **stamps, "checksum": release.checksum, "facts": facts})
    tx.execute(artifacts.insert(), key | {"body": submission.artifact})
    _relist(tx, release.package_id)


def _relist(tx: Connection, package_id: str) -> None:
    tx.execute(listings.delete().filter_by(package_id=package_id))
    if newest := next((each for each in _releases_in(tx, package_id) if not each.yanked), None):
        words = _folded(f"{package_id} {newest.facts.name} {newest.facts.description}")
        tx.execute(listings.insert(), {"package_id": package_id, "version": newest.version, "words": words})


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\0", " ")


def _releases_in(tx: Connection, package_id: str) -> list[Release]:
    return _newest_first(_OF_PACKAGE.run(tx, package_id=package_id))


def _newest_first(rows: Iterable[Sequence[Any]]) -> list[Release]:
    return sorted(map(_release, rows), key=lambda release: version_key(release.version), reverse=True)


def _release(row: Sequence[Any]) -> Release:
    package_id, version, checksum, facts, published_at, published_by, yanked_at = row
    return Release(package_id, version, checksum, _FACTS.decode(facts), published_at, published_by, yanked_at)
