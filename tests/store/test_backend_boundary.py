"""Only the back ends know which database is in use. `lint-imports` holds the imports to that, and these the rest."""

import re
import subprocess
import sys

import pytest

from tests.support.image import ROOT

SWITCH = re.compile(
    r"""dialect\.(name|driver|paramstyle)|(backend|backend_of\(.*\))\.name\ (==|!=|in|not)|is_(sqlite|postgres)
    |sqlstate|sqlite_error|\.orig\b|\.diag\b|with_variant|(sqlite|postgresql)_where
    |(==|!=)\ ["'](sqlite|postgresql)["']|\bPRAGMA\b|\bpg_[a-z_]+\(""",
    re.VERBOSE,
)


@pytest.mark.parametrize(
    "line", ['if tx.dialect.name == "sqlite":', "if backend.name != other:", 'getattr(error, "sqlstate", None)']
)
def test_the_search_finds_a_switch(line):
    assert SWITCH.search(line)


def test_nothing_but_a_back_end_or_a_revision_asks_which_database_it_has():
    sources = [path for folder in ("cli", "libs", "server", "services") for path in (ROOT / folder).rglob("*.py")]
    assert len(sources) > 100
    found = [
        f"{path.relative_to(ROOT)}:{number}"
        for path in sources
        if not {"backends", "versions"} & set(path.relative_to(ROOT).parts)
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if SWITCH.search(line)
    ]
    assert found == []


def test_a_server_on_sqlite_does_not_load_postgres_driver(tmp_path):
    program = """if True:
        import pathlib, sys
        from tenon_server.folder import DataFolder
        from tenon_server.settings import Settings
        from tenon_server.wiring import Node
        node = Node(Settings.read({"OS_OUTBOUND": "127.0.0.1"}), DataFolder(pathlib.Path(sys.argv[1])))
        node.open()
        node.start()
        node.close()
        print(sorted({"sqlite3", "psycopg"} & sys.modules.keys()))
    """
    ended = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True, timeout=120)
    assert ended.stdout == "['sqlite3']\n", ended.stderr


def test_a_gateway_or_a_registry_loads_no_sqlalchemy():
    modules = "tenon_server.serve, tenon_server.wiring, tenon_gateway.app, tenon_registry.service"
    program = f"import sys, {modules}; print('sqlalchemy' in sys.modules)"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert ended.stdout == "False\n", ended.stderr
