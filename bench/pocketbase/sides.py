"""Each server's way to hold the records behind a tenant rule, and to be asked for them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from bench import apps, servers
from bench.apps import Document
from bench.pocketbase import records
from bench.servers import OPERATOR, Server
from bench.wire import Request

READ, WRITTEN, HOOKED = "read", "written", "hooked"
"""Three like objects, so that no create changes what a read finds."""
PAGE = 50

_BATCH = 1_000
_MEMBERS, _OTHER = "ours", "theirs"
"""The two organizations."""
_POCKETBASE_HOOK = f"""onRecordCreate((e) => {{
  if (!e.record.get("{records.HOOKED_FIELD}")) e.record.set("{records.HOOKED_FIELD}", "{records.HOOKED_VALUE}");
  e.next();
}}, "{HOOKED}");
"""

RecordTest = Callable[[Document], bool]
PageTest = Callable[[list[Document], int], bool]
"""Is given the records and their total."""


class Side(ABC):
    """One server of the comparison. Its `server` calls as a plain member of one of two organizations."""

    def __init__(self, server: Server) -> None:
        self.server, self._operator = server, server.token
        server.settle()
        self.memory_at_rest = server.memory()
        self._tokens = {organization: self._new_member(organization) for organization in (_OTHER, _MEMBERS)}
        server.token = self._tokens[_MEMBERS]
        self.ids: dict[str, list[str]] = {}
        """Of the member's records, in order, by object."""

    def furnish(self, name: str) -> None:
        """The other organization has copies of the first records, so that a rule which leaks spoils the totals."""
        self._define(name)
        self._add(name, _OTHER, range(records.OTHERS_ROWS))
        batches = (range(start, start + _BATCH) for start in range(0, records.ROWS, _BATCH))
        self.ids[name] = [made for numbers in batches for made in self._add(name, _MEMBERS, numbers)]

    @abstractmethod
    def get(self, record_id: str, test: RecordTest) -> Request: ...

    @abstractmethod
    def on_shelf(self, shelf: str, test: PageTest) -> Request: ...

    @abstractmethod
    def search(self, word: str, test: PageTest) -> Request: ...

    @abstractmethod
    def create(self, name: str, record: Document, test: RecordTest) -> Request: ...

    @abstractmethod
    def _new_member(self, organization: str) -> str:
        """Their token."""

    @abstractmethod
    def _define(self, name: str) -> None: ...

    @abstractmethod
    def _add(self, name: str, organization: str, numbers: range) -> list[str]:
        """The records' ids."""

    def _call(self, token: str, verb: str, path: str, body: object) -> Document:
        with self.server.connect(token) as connection:
            answer: Document = connection.call(Request(verb, path, body))
        return answer


class Tenon(Side):
    """Tenon under `isolated`, with its defaults."""

    def get(self, record_id: str, test: RecordTest) -> Request:
        return Request("GET", f"/data/{READ}/{record_id}", None, lambda answer: test(answer["record"]))

    def on_shelf(self, shelf: str, test: PageTest) -> Request:
        return self._page(f"shelf={shelf}", test)

    def search(self, word: str, test: PageTest) -> Request:
        return self._page(f"search={word}", test)

    def create(self, name: str, record: Document, test: RecordTest) -> Request:
        return Request("POST", f"/data/{name}", record, lambda answer: test(answer["record"]))

    def _page(self, query: str, test: PageTest) -> Request:
        path = f"/data/{READ}?top={PAGE}&{query}"
        return Request("GET", path, None, lambda answer: test(answer["records"], answer["total"]))

    def _new_member(self, organization: str) -> str:
        account = {"email": f"{organization}@example.com", "password": OPERATOR["password"]}
        made = self._call(
            self._operator, "POST", "/auth/organization/create", {"name": organization, "slug": organization}
        )
        user = self._call(self._operator, "POST", "/auth/admin/create-user", account | {"mustChangePassword": False})
        member = {"userId": user["user"]["id"], "organizationId": made["id"], "role": "member"}
        self._call(self._operator, "POST", "/auth/organization/add-member", member)
        self._grant([])
        grant = {"user_id": member["userId"], "permission_set_id": "staff", "organization_id": made["id"]}
        self._call(self._operator, "POST", "/data/sys_user_permission_set", grant)
        token: str = self._call(self._operator, "POST", "/auth/sign-in/email", account)["token"]
        self._call(token, "POST", "/auth/organization/set-active", {"organizationId": made["id"]})
        return token

    def _define(self, name: str) -> None:
        self._call(self._operator, "PUT", f"/meta/object/{name}", apps.an_object(name))
        self._grant([*self.ids, name])
        if name == HOOKED:
            field = f"ctx.input.{records.HOOKED_FIELD}"
            body = {"language": "js", "source": f"if (!{field}) {field} = '{records.HOOKED_VALUE}';"}
            hook = {"name": "fill", "object": name, "events": ["beforeInsert"], "body": body}
            self._call(self._operator, "PUT", "/meta/hook/fill", hook)

    def _grant(self, names: list[str]) -> None:
        objects = {name: {"allowRead": True, "allowCreate": True} for name in names}
        self._call(self._operator, "PUT", "/meta/permission/staff", {"name": "staff", "objects": objects})

    def _add(self, name: str, organization: str, numbers: range) -> list[str]:
        batch = list(map(records.a_record, numbers))
        made = self._call(self._tokens[organization], "POST", f"/data/{name}/createMany", batch)
        return [record["id"] for record in made["records"]]


class PocketBase(Side):
    """PocketBase with its request log off. An `org` field and the collections' rules keep tenants apart."""

    def __init__(self, server: Server) -> None:
        self.server = server
        batch = {"enabled": True, "maxRequests": _BATCH, "timeout": 120}  # only to load the records
        self._call(server.token, "PATCH", "/settings", {"logs": {"maxDays": 0}, "batch": batch})
        members = {"name": "members", "type": "auth", "fields": [{"name": "org", "type": "text"}]}
        self._call(server.token, "POST", "/collections", members)
        super().__init__(server)

    def furnish(self, name: str) -> None:
        """Indexes come last, since PocketBase updates its planner's statistics when a collection changes."""
        super().furnish(name)
        indexed = ("org", "org, shelf")  # each ends in the rowid, which has the order of Tenon's ids
        indexes = [f"CREATE INDEX {name}_{number} ON {name} ({columns})" for number, columns in enumerate(indexed)]
        self._call(self._operator, "PATCH", f"/collections/{name}", {"indexes": indexes})

    def get(self, record_id: str, test: RecordTest) -> Request:
        return Request("GET", f"/collections/{READ}/records/{record_id}", None, test)

    def on_shelf(self, shelf: str, test: PageTest) -> Request:
        return self._page(f"shelf='{shelf}'", test)

    def search(self, word: str, test: PageTest) -> Request:
        return self._page("||".join(f"{name}~'{word}'" for name in records.SEARCHED), test)

    def create(self, name: str, record: Document, test: RecordTest) -> Request:
        return Request("POST", f"/collections/{name}/records", record | {"org": _MEMBERS}, test)

    def _page(self, condition: str, test: PageTest) -> Request:
        path = f"/collections/{READ}/records?perPage={PAGE}&filter={quote(condition)}"
        return Request("GET", path, None, lambda answer: test(answer["items"], answer["totalItems"]))

    def _new_member(self, organization: str) -> str:
        email, password = f"{organization}@example.com", OPERATOR["password"]
        member = {"email": email, "password": password, "passwordConfirm": password, "org": organization}
        self._call(self._operator, "POST", "/collections/members/records", member)
        account = {"identity": email, "password": password}
        token: str = self._call(self._operator, "POST", "/collections/members/auth-with-password", account)["token"]
        return token

    def _define(self, name: str) -> None:
        kinds = {"textarea": "text", "boolean": "bool"}
        fields: list[Document] = [{"name": key, "type": kinds.get(kind, kind)} for key, kind in records.FIELDS.items()]
        fields += [
            {"name": "org", "type": "text", "required": True},
            {"name": "created", "type": "autodate", "onCreate": True},
            {"name": "updated", "type": "autodate", "onCreate": True, "onUpdate": True},
        ]
        rules = dict.fromkeys(("listRule", "viewRule", "createRule"), "org = @request.auth.org")
        self._call(self._operator, "POST", "/collections", {"name": name, "type": "base", "fields": fields} | rules)

    def _add(self, name: str, organization: str, numbers: range) -> list[str]:
        url, own = f"/api/collections/{name}/records", {"org": organization}
        requests = [{"method": "POST", "url": url, "body": records.a_record(number) | own} for number in numbers]
        with self.server.connect(self._operator) as connection:
            return [made["body"]["id"] for made in connection.call(Request("POST", "/batch", {"requests": requests}))]


@contextmanager
def both(folder: Path) -> Iterator[tuple[PocketBase, Tenon]]:
    with (
        servers.pocketbase(folder / "pocketbase", _POCKETBASE_HOOK) as peer,
        servers.tenon(folder / "tenon", "isolated") as own,
    ):
        yield PocketBase(peer), Tenon(own)
