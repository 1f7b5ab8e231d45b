"""`tenon backup`, `restore` and `check` in the test's process, and what a database holds."""

import json
from contextlib import closing

import sqlalchemy as sa
from typer.testing import CliRunner

from tenon_cli.main import app
from tenon_store.database import Database
from tenon_store.events.sequencer import number_all
from tenon_store.tables import row_security
from tenon_store.tables.catalog import usage
from tenon_store.usage import counts

SECRET_KEY = "a key for tests, which protects nothing"


class Place:
    """Where an environment is, or is to be: a data folder, and perhaps a PostgreSQL database."""

    def __init__(self, folder, url=None):
        self.folder, self.url = folder, url
        self.settings = {"OS_DATABASE_URL": url, "OS_SECRET_KEY": SECRET_KEY}

    def run(self, *arguments, status=0, **settings):
        """The command's JSON answer."""
        line = [*map(str, arguments), "--data", str(self.folder), "--json"]
        result = CliRunner().invoke(app, line, env=self.settings | settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    def refusal(self, *arguments, **settings):
        """Its code and message, as one text."""
        return "{code}: {message}".format_map(self.run(*arguments, status=1, **settings)["error"])

    def contents(self):
        """Each table's rows, as the driver gives them."""
        found = {}
        for location in [self.url] if self.url else self.folder.glob("*.db"):
            with closing(Database(location)) as database, database.read() as tx:
                row_security.admit_all(tx)
                for name in sa.inspect(tx).get_table_names():
                    found[name] = sorted(
                        repr(dict(row)) for row in tx.exec_driver_sql(f"SELECT * FROM {name}").mappings()
                    )
                    if name == usage.name:  # only its sums mean anything
                        found[name] = sorted(repr(each) for each in counts.of_organizations(tx).items() if any(each[1]))
        if self.url and any("'position': None" in row for row in found.get("storage_events", ())):
            with closing(Database(self.url)) as database, database.write() as tx:  # as a server soon would
                number_all(tx)
                tx.commit()
            return self.contents()
        return found
