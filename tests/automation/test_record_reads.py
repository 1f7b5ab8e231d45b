from tenon_automation import record_reads
from tenon_model import limits
from tests.support.records import create_many, define


def test_records_that_do_not_fit_one_answer_are_all_read(stack, monkeypatch):
    define(stack, "letter", {"name": "text", "body": "textarea"})
    made = create_many(stack.operator, "letter", [{"name": str(each), "body": "x" * 20_000} for each in range(12)])
    ids = [record["id"] for record in made]
    monkeypatch.setattr(limits, "ANSWER_BYTES", 100_000)
    reader = record_reads.RecordReader(stack.node.peers.for_stubs())
    credential = (("authorization", f"Bearer {stack.operator.token}"),)

    assert reader.read(credential, "letter", [*ids, "none"]).keys() == set(ids)
    assert reader.read(credential, "letter", ids, ["body"]).keys() == set(ids)
