import gc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenon_model.errors import Reason, TenonError
from tenon_model.packages.manifests import read_manifest
from tenon_model.packages.versions import admits_major, is_range, satisfies, version_key


def refusal(authored=True, **manifest):
    with pytest.raises(TenonError) as refused:
        read_manifest({"id": "com.example.a", **manifest}, authored=authored)
    return refused.value.reason, [issue["path"] for issue in refused.value.details["issues"]]


def test_an_authored_package_needs_only_an_id():
    assert read_manifest({"id": "com.example.2field-sales", "icon": "x"}, authored=True) == {
        "id": "com.example.2field-sales",
        "icon": "x",
        "name": "com.example.2field-sales",
        "version": "0.1.0",
        "type": "app",
        "namespace": "field_sales",
    }
    assert "namespace" not in read_manifest({"id": "com.example.p"}, authored=True)
    assert refusal(authored=False) == (Reason.VALIDATION_ERROR, ["name", "version", "type"])


@pytest.mark.parametrize(
    ("manifest", "paths"),
    [
        ({"id": "Bad Id!", "version": "banana"}, ["id", "version"]),
        ({"id": "com.example.a\n"}, ["id"]),
        ({"id": "com.example." + "a" * 244}, ["id"]),
        ({"id": None}, ["id"]),
        ({"name": " ", "version": "1.02.0", "namespace": "A"}, ["name", "version", "namespace"]),
        ({"dependencies": {"com.example.b": "newest"}}, ["dependencies.com.example.b"]),
        ({"dependencies": {"com.example.a": "*"}}, ["dependencies.com.example.a"]),
        ({"objects": [{"name": "a"}]}, ["objects"]),
    ],
)
def test_a_bad_manifest_is_refused_with_every_cause(manifest, paths):
    assert refusal(**manifest) == (Reason.VALIDATION_ERROR, paths)


@pytest.mark.parametrize("wanted", ["^17", ">=16", "17.9.1", ">17.2.3 <17.3", "^16 || ~17.5", "*"])
def test_a_protocol_range_that_touches_17_is_admitted(wanted):
    assert read_manifest({"id": "a.b", "engines": {"protocol": wanted, "platform": "^1"}}, authored=True)["id"] == "a.b"


@pytest.mark.parametrize("wanted", ["^99", "^16", "<17", ">=18.0.0", ">17", "18 or later", "unreadable"])
def test_a_protocol_range_without_17_or_that_cannot_be_read_is_refused(wanted):
    assert refusal(engine={"objectstack": wanted}) == (Reason.OS_PROTOCOL_INCOMPATIBLE, ["engine.objectstack"])


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("~1.2", "1.2.7", "1.3.0"),
        (">=1.0.0, <2", "1.9.0", "2.0.0"),
        ("1.0.0 - 1.2 || 3.x", "1.2.9", "2.0.0"),
        ("1.2.3", "1.2.3", "1.2.4"),
        ("latest", "9.0.0", "banana"),
    ],
)
def test_ranges_follow_npm(wanted, inside, outside):
    assert (satisfies(inside, wanted), satisfies(outside, wanted)) == (True, False)


def test_versions_sort_by_number():
    assert sorted(["1.10.0", "1.9.0"], key=version_key) == ["1.9.0", "1.10.0"]


def test_huge_input_is_no_range_and_no_version():
    assert not is_range(">=1 " * 1_000_000)
    assert not satisfies("1" * 1_000_000 + ".0.0", "*")


@given(
    st.lists(st.sampled_from([*"^~<>=.-+*xv ,0", "||", "17", "1.2.3", "17.0.1", " - ", "9" * 30]), max_size=8).map(
        "".join
    )
)
def test_any_text_is_either_a_range_or_satisfied_by_nothing(text):
    if satisfies("17.0.1", text):
        assert is_range(text)
    if is_range(text):
        assert admits_major(text, 17) >= satisfies("17.0.1", text)


def test_the_ranges_that_are_kept_are_bounded_in_bytes():
    def alive():
        gc.collect()
        return sum(type(each).__name__ == "Range" for each in gc.get_objects())

    before = alive()
    assert all(is_range(f"{number}{'||1' * 80}") for number in range(200))
    assert alive() - before < 150
