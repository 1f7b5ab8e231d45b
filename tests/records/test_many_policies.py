from tests.support.records import CRUD, column, create_many, define, holder


def test_more_policies_bind_a_caller_than_sqlite_nests_expressions(stack, operator):
    define(stack, "card", {"name": "text"})
    create_many(operator, "card", [{"name": name} for name in ("0", "1099", "1100")])
    many = [{"name": f"p{n}", "object": "card", "operation": "all", "using": f"name == '{n}'"} for n in range(1_100)]
    assert column(holder(stack, {"card": CRUD}, rowLevelSecurity=many), "card") == ["0", "1099"]
