import pytest

from tenon_client import errors
from tests.support.records import define


def test_batches_aggregates_expansion_datasets_search_and_exports(stack, tenon, tmp_path):
    define(stack, "shop", {"name": "text"})
    define(stack, "sale", {"shop": {"type": "lookup", "reference": "shop"}, "net": "number", "day": "date"})
    shop, _ = tenon.batches.transaction(
        [{"object": "shop", "data": {"name": "Élan"}}, {"object": "sale", "data": {"shop": {"$ref": 0}, "net": 1}}]
    )
    second, third = tenon.batches.create("sale", [{"shop": shop["id"], "net": net} for net in (2, 3)])
    with pytest.raises(errors.RecordNotFoundError):
        tenon.batches.delete("sale", [second["id"], "none"])
    assert tenon.batches.update("sale", {second["id"]: {"net": 20, "day": "2026-01-05"}})[0]["net"] == 20
    report = tenon.batches.run("sale", "update", [{"id": "none", "net": 0}, {"id": third["id"], "net": 30}])
    assert (report.succeeded, report.results[0].errors[0].code) == (1, "RECORD_NOT_FOUND")

    assert tenon.records.count("sale", {"net": {"$gt": 1}}) == 2
    total = {"function": "sum", "field": "net", "alias": "net"}
    assert list(tenon.records.aggregate("sale", [total], "shop.name")) == [{"shop.name": "Élan", "net": 51}]
    assert tenon.records.get("sale", third["id"], expand="shop")["shop"] == shop
    assert [each["shop"] for each in tenon.records.query("sale", sort="net", expand=["shop"])] == [shop] * 3

    dataset = {"object": "sale", "measures": [{"name": "net", "aggregate": "sum", "field": "net"}]}
    result = tenon.analytics.query(
        dataset, ["net"], ranges={"day": ["2027-01-01", "2027-01-31"]}, compare_to="previousYear"
    )
    assert result.rows == [{"net": 0, "net__compare": 20}]
    assert [hit.record for hit in tenon.analytics.search("elan").hits] == [shop]

    told, file = [], tmp_path / "sales.csv"
    assert tenon.exports.save("sale", file, fields="net", sort="-net", on_progress=lambda *at: told.append(at)) == 3
    with pytest.raises(errors.InvalidFieldError):
        tenon.exports.save("sale", file, fields="none")
    assert (file.read_text("utf-8-sig").split(), told) == (["net", "30", "20", "1"], [(3, 3)])
