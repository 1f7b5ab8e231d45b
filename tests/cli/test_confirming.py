def test_install_confirms_values_that_are_unique_across_isolated_organizations(tenon, serve, shop, edit):
    serve(posture="isolated")
    edit("objects/shop_order.yaml", "label: Notes", "unique: global")
    tenon.error("install . --yes", "UNIQUE_SCOPE_CONFIRMATION_REQUIRED")
    tenon("install . --yes --confirm-global-uniques")
