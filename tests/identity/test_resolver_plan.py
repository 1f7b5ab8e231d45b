import pytest
import sqlalchemy as sa

from tenon_identity import tables
from tenon_identity.authentication import resolver


@pytest.mark.parametrize(
    "statement_of",
    [lambda table: resolver._query(resolver._unexpired(table, "digest")), resolver._instants.__wrapped__],
    ids=["caller", "instants"],
)
def test_resolving_a_caller_scans_no_table(monkeypatch, statement_of):
    monkeypatch.setattr(resolver, "Query", lambda statement: statement)
    engine = sa.create_engine("sqlite://")
    tables.schema.create_all(engine)
    compiled = statement_of(tables.sessions).compile(engine)
    with engine.connect() as tx:
        plan = [
            row[3] for row in tx.exec_driver_sql(f"EXPLAIN QUERY PLAN {compiled}", (None,) * len(compiled.positiontup))
        ]
    engine.dispose()
    assert {step.split()[1] for step in plan if step.startswith("SCAN")} <= {"held", "granters"}
