"""Teams, units, managers, shares and explanations, through the commands and so the Python client."""


def test_an_admin_arranges_members_shares_a_record_and_is_told_why_it_is_open(server, tenon):
    server.items.save("object", "deal", {"sharingModel": "private", "fields": {"name": {"type": "text"}}})
    deal = server.records.create("deal", {"name": "Big"})["id"]
    for name in ("bo", "cy"):
        server.users.create(f"{name}@example.com", "a long password", must_change_password=False)
    tenon("grants add cy@example.com permission viewer_readonly")
    tenon("units create sales")
    tenon("units create east --under sales")
    assert tenon.json("units update east --name East")["name"] == "East"
    tenon("orgs place cy@example.com --manager bo@example.com --unit east")
    assert ["cy@example.com", "bo@example.com", "east"] in map(str.split, tenon("orgs chart").splitlines())
    assert tenon.json("orgs place cy@example.com --unit ''")["unitId"] is None
    tenon("units delete east")
    assert [each["code"] for each in tenon.json("units list")] == ["sales"]
    tenon("teams create Crew")
    tenon("teams rename Crew Support")
    tenon("teams add Support cy@example.com")
    assert [each["email"] for each in tenon.json("teams members Support")] == ["cy@example.com"]

    def verdicts():
        return [each["record"]["visible"] for each in tenon.json(f"explain cy@example.com deal {deal}")]

    assert verdicts() == [False, False, False]
    made = tenon.json(f"shares create deal {deal} Support --type team --edit")
    assert tenon.json(f"shares list deal {deal}") == [made]
    assert (made["recipientType"], made["accessLevel"], verdicts()) == ("team", "edit", [True, False, False])
    assert "Support" in tenon(f"shares list deal {deal}")
    assert "To read this one: share." in tenon(f"explain cy@example.com deal {deal} --operation read")
    assert "They are told: You may not delete" in tenon("explain cy@example.com deal --operation delete")
    assert [each["allowed"] for each in tenon.json("explain cy@example.com deal")] == [True, False, False, False]
    tenon("teams remove Support cy@example.com")
    assert verdicts() == [False, False, False]
    tenon(f"shares revoke deal {deal} {made['id']}")
    tenon("teams delete Support")
    tenon.error("teams members Support", "RESOURCE_NOT_FOUND")
