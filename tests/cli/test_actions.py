def test_an_action_is_run_and_switched(tenon, server, shop, write):
    write("actions/greet.yaml", "label: Greet\nobjectName: shop_order\n")
    write("actions/greet.js", "return `Hello, ${input.who}`;\n")
    tenon("apply")
    assert tenon.json("""actions run shop_order greet --params '{"who": "Ann"}'""") == {"result": "Hello, Ann"}
    tenon("actions disable shop_order greet")
    tenon.error("actions run shop_order greet", "ACTION_DISABLED")
    tenon("actions enable shop_order greet")
    tenon.error("actions run shop_order greet nobody", "RECORD_NOT_FOUND")
