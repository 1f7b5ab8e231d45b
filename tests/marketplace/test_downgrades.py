"""Going back over renames. Each version is a map of fields to the names that they are renamed from."""

import pytest

from tests.support.items import P, Q, add_row, an_artifact, an_object, install, rows
from tests.support.stack import ok

CHAIN = [{"notes": [], "x": []}, {"description": ["notes"], "x": []}, {"details": ["description"], "x": []}]
SWAP = [{"a": [], "b": []}, {"c": ["a"], "d": ["b"]}, {"b": ["c"], "a": ["d"]}]
REUSE = [{"notes": []}, {"description": ["notes"], "notes": []}]


def fields_of(version):
    return {name: {"type": "text"} | ({"renamedFrom": old} if old else {}) for name, old in version.items()}


def app(number, version):
    return an_artifact(P, f"{number + 1}.0.0", objects=[an_object("task", **fields_of(version))])


def values(client, version):
    """In the order of the version's fields."""
    [row] = rows(client, "task")
    return [row[name] for name in version]


def upgrade_through(client, versions):
    """Returns the values of the one record, and the commits."""
    commits = [install(client, app(0, versions[0]))["commitId"]]
    add_row(client, "task", **{name: name.upper() for name in versions[0]})
    commits += [install(client, app(*numbered))["commitId"] for numbered in list(enumerate(versions))[1:]]
    return [name.upper() for name in versions[0]], commits


@pytest.mark.parametrize("versions", [CHAIN[:2], CHAIN, SWAP, REUSE])
def test_a_downgrade_takes_the_values_back_and_the_upgrade_takes_them_along_again(operator, versions):
    held, _ = upgrade_through(operator, versions)
    newest = values(operator, versions[-1])
    install(operator, app(0, versions[0]), force=True)
    assert values(operator, versions[0]) == held
    install(operator, app(len(versions) - 1, versions[-1]))
    assert values(operator, versions[-1]) == newest


@pytest.mark.parametrize("versions", [CHAIN, SWAP])
@pytest.mark.parametrize("way", ["revert", "rollback", "reinstall"])
def test_every_other_way_back_takes_them_too(operator, versions, way):
    held, commits = upgrade_through(operator, versions)
    if way == "revert":
        ok(operator.post(f"/packages/{P}/commits/{commits[1]}/revert", force=True))
    elif way == "rollback":
        ok(operator.post(f"/packages/{P}/rollback", {"commitId": commits[0]}))
    else:
        ok(operator.delete(f"/marketplace/install-local/{P}"))
        install(operator, app(0, versions[0]))
    assert values(operator, versions[0]) == held


@pytest.mark.parametrize(
    ("older", "newer"), [CHAIN[:2], REUSE, ({"description": ["notes"]}, {"details": ["notes"]})], ids=str
)
def test_a_version_that_was_never_installed_is_reached_by_reading_renamed_from_backwards(operator, older, newer):
    install(operator, app(1, newer))
    add_row(operator, "task", **{next(iter(newer)): "Kept"})
    install(operator, app(0, older), force=True)
    assert values(operator, older)[0] == "Kept"


def test_an_extensions_values_follow_back(operator):
    def extension(number):
        parts = [{"extend": "task", "fields": fields_of(CHAIN[number])}]
        return an_artifact(Q, f"{number + 1}.0.0", [P], objectExtensions=parts)

    install(operator, app(0, {}))
    install(operator, extension(0))
    add_row(operator, "task", notes="Kept")
    for number in (1, 2, 0):
        install(operator, extension(number), force=True)
    assert values(operator, ["notes"]) == ["Kept"]
