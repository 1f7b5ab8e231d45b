"""Every table is known to an organization's erasure and to its export."""

from importlib import import_module

from tenon_rpc.services import DATABASES, ENVIRONMENT
from tenon_store.erasure import environment, stages

WITHOUT_TENANT_DATA = """
    identity_environment identity_bindings identity_removals flow_versions followed_purges schedule_cursor
    storage_last_id storage_tables storage_retired_columns storage_guards storage_event_horizon storage_purges
    storage_lockable_tables storage_uncounted storage_key_versions storage_sharing_version
"""
ERASED_WITH_AN_ACCOUNT = "identity_users identity_failures identity_sources identity_factors identity_provider_links"

EXPORTED = """
    storage_counters storage_events storage_record_shares storage_comments storage_preferences
    files file_blobs file_chunks file_links file_attachments
"""
MADE_AGAIN_BY_AN_IMPORT = "storage_usage storage_shared_tables storage_hierarchy_members storage_hierarchy_versions"
NOT_EXPORTED = "storage_seeded storage_requests storage_payers storage_record_locks jobs job_chunks hook_runs"


def schemas_of(spec):
    module, name = spec.backup_part.split(":")
    return [schema.tables for schema in getattr(import_module(module), name).schemas]


def test_a_table_is_erased_by_its_organization_id_or_is_known_to_need_no_such_column():
    """If this fails for a new table, give it an `organization_id`. List it here only if no tenant's data is in it."""
    tables = [table for spec in DATABASES for schema in schemas_of(spec) for table in schema.sorted_tables]
    others = {each.name for each in tables if stages.OWNER not in each.c}
    others = {name for name in others if not name.startswith(("ledger_", "catalog_", "marketplace_"))}
    assert others == {"identity_organizations", *WITHOUT_TENANT_DATA.split(), *ERASED_WITH_AN_ACCOUNT.split()}
    assert set(stages.owned_tables(*schemas_of(ENVIRONMENT))) == set(stages.owned_tables(*environment._SCHEMAS))
    assert all(each.primary_key for each in tables if stages.OWNER in each.c)


def test_a_table_beside_the_records_is_exported_or_is_known_to_be_left_out():
    """If this fails for a new table, add it to `tenon_records/transfer/organizations`, or to the manual's list."""
    listed = f"{EXPORTED} {MADE_AGAIN_BY_AN_IMPORT} {NOT_EXPORTED}".split()
    assert {each.name for each in stages.owned_tables(*schemas_of(ENVIRONMENT))} == set(listed)
