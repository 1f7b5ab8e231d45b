"""Databases that are migrated once and then copied, since migrating takes most of the time that a start takes."""

import shutil
from contextlib import closing
from pkgutil import resolve_name

from tenon_rpc.services import DATABASES
from tenon_store.database import Database
from tenon_store.migrations import migrate


def _migrate(location, specs):
    with closing(Database(location)) as database:
        for spec in specs:
            for schema in resolve_name(spec.backup_part).schemas:
                migrate(database, schema.name, schema.versions)


class SqliteTemplate:
    def __init__(self, folder):
        self._folder = folder
        for spec in DATABASES:
            (file := folder / f"{spec.name}.db").touch(mode=0o600)
            _migrate(file, [spec])

    def copy_to(self, folder):
        shutil.copytree(self._folder, folder)


class PostgresTemplate:
    def __init__(self, server):
        self._server = server
        _migrate(server.create_database(name="migrated"), DATABASES)

    def create_database(self):
        return self._server.create_database(template="migrated")

    def copy_to(self, url):
        """In place of the database there."""
        name = url.rpartition("/")[2]
        self._server.admin(f"DROP DATABASE {name}")
        self._server.create_database(template="migrated", name=name)
