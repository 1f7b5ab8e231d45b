"""A run that names no path takes only a sample of some tests to PostgreSQL. All of them run on SQLite.

Their subject is a rule above the store, which sends both databases the same statements. The sample, and the tests of
races and of the databases themselves, show that PostgreSQL takes those. `make test ARGS=tests` runs every one.
"""

import inspect
import re
from collections import defaultdict

from tests.faults.effort import SEED

_ONE_IN = 4
_SAMPLED = {
    "actions": "flow_actions running",
    "backup": "revocations",
    "cli": "export",
    "client": "client",
    "identity": """accounts admin_grants audit clock deployment directory grants hierarchy invitations keys members
        organizations quotas sessions throttle unproved_addresses""",
    "marketplace": "catalog dependencies downgrades exports installs package_files release_checks upgrades",
    "metadata": """automation confidential drafts duplicates earlier_rules following_renames hidden_fields history
        hook_installs items links managed_reverts overlays packages parent_fields past_reads path_references
        plan_documents reading references refused_batches secrets single_owner wire_keys""",
    "records": "find_hooks hook_mistakes hooks managed_objects non_members rules state_machines",
    "schema_keys": "enforced_keys ignored_restrictions",
    "sign_in": "bans mailed_links",
}
SAMPLED_FILES = {f"tests/{area}/test_{name}.py" for area, names in _SAMPLED.items() for name in names.split()}
_DEPENDS_ON_THE_DATABASE = re.compile(r"thread|barrier|race|racing|at_once|together|database|postgres|sql", re.I)


def left_out(items):
    """Each file, and each test that is marked `sampled`, keeps at least one case on PostgreSQL."""
    groups = defaultdict(list)
    for item in filter(_is_on_postgres, items):
        file = item.nodeid.partition("::")[0]
        if item.get_closest_marker("sampled"):
            groups[item.function].append(item)
        elif file in SAMPLED_FILES and not _DEPENDS_ON_THE_DATABASE.search(_source_of(item.function)):
            groups[file].append(item)
    return {item for group in groups.values() for item in set(group) - set(_sample(group))}


def _sample(group):
    return group[SEED % min(_ONE_IN, len(group)) :: _ONE_IN]


def _is_on_postgres(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return "postgres" in (parameters.get("database_url"), parameters.get("kind"))


def _source_of(function):
    """Without the fixture's name, by which a test only asks for both databases."""
    return re.sub(r"database_url=database_url|database_url(?=[,)])", "", inspect.getsource(function))
