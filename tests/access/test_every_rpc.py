"""Every RPC, by every kind of caller, under every posture, over gRPC and REST."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

import pytest

from tenon_gateway.encoding import field_encoder
from tenon_gateway.routes import declared_routes
from tenon_model import jsontext
from tenon_model.errors import TenonError
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tenon_rpc.channel import Channel
from tenon_rpc.contracts import SERVICES, methods
from tenon_rpc.messages import to_json
from tests.access.verdicts import CALLERS, CAPABILITY, OK, OPERATOR_ONLY, SIGN_IN, VERDICTS, WALL, WRITERS
from tests.support.acting import acting
from tests.support.items import P, Q, a_flow, an_artifact, an_object, create_package, save
from tests.support.people import ORGANIZATION, grant, join, new_key, new_organization, new_user
from tests.support.processes import eventually
from tests.support.stack import OPERATOR, ok

APP = "com.example.app"
ENDING_SESSIONS = ("SignOut", "RevokeAllSessions", "RevokeOtherSessions")
SHARED_NAMES = {
    name for name, count in Counter(method.descriptor.name for method in methods().values()).items() if count > 1
}


def name_of(method):
    rpc = method.descriptor
    return f"{rpc.containing_service.name}.{rpc.name}" if rpc.name in SHARED_NAMES else rpc.name


def furnish(operator):
    """For each environment write, the fields of a request that would really change something."""
    create_package(operator, P)
    create_package(operator, Q)
    ok(operator.patch(f"/packages/{Q}/disable"))
    first = save(operator, "page", {"name": "home", "label": "1"}, P)["commitId"]
    second = save(operator, "page", {"name": "home", "label": "2"}, P)["commitId"]
    save(operator, "page", {"name": "home", "label": "3"}, P, mode="draft")
    save(operator, "flow", a_flow("loose"))
    save(operator, "action", {"name": "ping", "label": "Ping"})
    save(operator, "object", an_object("gone"))
    ok(operator.delete("/meta/object/gone"))
    app = an_artifact(APP, objects=[an_object("gadget")], data=[{"object": "gadget", "records": [{"name": "A"}]}])
    ok(operator.post("/marketplace/install-local", {"manifest": app, "sampleData": False}))
    ok(operator.post("/marketplace/releases", {"artifact": an_artifact(APP, "2.0.0")}))
    home, other = {"type": "page", "name": "home"}, to_json(an_artifact("com.example.other"))
    in_p = (
        "DisablePackage",
        "DeletePackage",
        "PublishDrafts",
        "DiscardDrafts",
        "RevertPackage",
        "AdoptOrphans",
        "PublishPackage",
    )
    return {
        **{name: {"package_id": P} for name in (*in_p, "ExportForRelease")},
        **{name: {"package_id": APP} for name in ("UninstallPackage", "Uninstall", "Reseed", "ReseedSampleData")},
        "ListRetired": {},
        "Purge": {"all": True},
        "SaveItem": home | {"item": to_json({"label": "4"})},
        "DeleteItem": home,
        "PublishItem": home,
        "RollbackItem": home | {"to_version": 1},
        "ToggleItem": {"type": "flow", "name": "loose", "enabled": False},
        "MigrateStored": {"apply": True},
        "CreatePackage": {"package": to_json({"id": "com.example.other"})},
        "ApplyPackage": {"package_id": "com.example.other", "artifact": other},
        "UpdatePackage": {"package_id": P, "name": "Renamed"},
        "EnablePackage": {"package_id": Q},
        "RevertCommit": {"package_id": P, "commit_id": second},
        "RollbackPackage": {"package_id": P, "commit_id": first},
        "DuplicatePackage": {"package_id": P, "target_package_id": "com.example.copy"},
        "CreateFlow": {"flow": to_json(a_flow("new"))},
        "UpdateFlow": {"name": "loose", "flow": to_json(a_flow("loose", label="Changed"))},
        "DeleteFlow": {"name": "loose"},
        "CloneFlow": {"source": "loose", "name": "copy", "label": "Copy"},
        "ToggleFlow": {"name": "loose", "enabled": False},
        "ToggleAction": {"object": "global", "name": "ping", "enabled": False},
        "InstallArtifacts": {"artifacts": [other]},
        "RehearseInstall": {"artifacts": [other]},
        "Install": {"manifest": other},
        "PublishArtifact": {"artifact": other},
        "YankRelease": {"package_id": APP, "version": "2.0.0"},
    }


class Trial:
    def __init__(self, stack, posture):
        self.stack, self.posture, operator = stack, posture, stack.operator
        users = {name: new_user(stack, name) for name in ("member", "admin", "holder", "removed")}
        if posture == "single":
            self.organization = DEFAULT_ORGANIZATION_ID
            members = ok(operator.get(f"{ORGANIZATION}/list-members"))["members"]
            [admin] = [member["id"] for member in members if member["userId"] == users["admin"].id]
            ok(operator.post(f"{ORGANIZATION}/update-member-role", {"memberId": admin, "role": "admin"}))
        else:
            self.organization = new_organization(operator, "first")
            for name, user in users.items():
                join(stack, user, self.organization, "admin" if name == "admin" else "member")
        save(operator, "permission", {"name": "author", "systemPermissions": ["manage_metadata"]})
        for name in ("holder", "removed"):
            ok(grant(operator, users[name], "author", self.organization), 201)
        ok(
            operator.post(
                f"{ORGANIZATION}/remove-member",
                {"memberIdOrEmail": users["removed"].email, "organizationId": self.organization},
            )
        )

        self.writes = furnish(operator)
        self.clients = {
            "anonymous": stack.client(),
            "system": stack.client(),
            "acting": acting(
                stack, self.organization, ok(operator.get("/auth/get-session"))["user"]["id"], system=True
            ),
            "operator": operator,
            "holder's key": new_key(stack, users["holder"]),
        }
        self.clients |= {"removed holder": users.pop("removed"), **users}
        self.peer = Channel(None, dict.fromkeys(SERVICES, stack.grpc_address))
        self.routes = defaultdict(list)
        for route in declared_routes(stack.node.public):
            self.routes[route.method.path].append(route)
        self.databases = {
            name: sqlite3.connect(stack.folder / f"{name}.db") for name in ("environment", "catalog", "identity")
        }
        listed = self.databases["identity"].execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.identity_tables = [name for (name,) in listed if "audit" not in name]
        self.reached = []
        handlers = stack.node.host._handlers
        for path, handler in handlers.items():
            handlers[path] = self._noting(path, handler)

    def close(self):
        self.peer.close()
        for database in self.databases.values():
            database.close()

    def _noting(self, path, handler):
        def note(request, call):
            self.reached.append(path)
            return handler(request, call)

        return note

    def state(self):
        """SQLite counts other connections' commits. A refusal is audited, so identity's rows are compared instead."""
        rows = [self.databases["identity"].execute(f"SELECT * FROM {name}").fetchall() for name in self.identity_tables]
        return rows, [
            self.databases[name].execute("PRAGMA data_version").fetchone() for name in ("environment", "catalog")
        ]

    def settled_state(self):
        """Once the jobs that earlier calls started have ended."""
        unfinished = "SELECT 1 FROM jobs WHERE finished_at IS NULL"
        eventually(lambda: not self.databases["environment"].execute(unfinished).fetchall())
        return self.state()

    def client(self, caller, method):
        """An RPC that can end sessions gets a new one each time."""
        client = self.clients[caller]
        if name_of(method) not in ENDING_SESSIONS or caller in ("anonymous", "system", "acting", "holder's key"):
            return client
        with self.databases["identity"] as database:  # earlier calls sent no password where one is checked
            database.execute("DELETE FROM identity_failures")
        return self.stack.sign_in(OPERATOR if caller == "operator" else client.email)

    def ways(self, method, caller, request):
        """Each way to make the call. Each gives None for a success, else the reason, the message and the details."""
        token = {"tenon-service-token": self.stack.node._token} if caller == "system" else {}
        yield "gRPC", lambda client: self._over_grpc(method, client, token, request)
        for route in self.routes[method.path]:
            yield route.template, lambda client, route=route: self._over_rest(route, client, token, request)

    def _over_grpc(self, method, client, token, request):
        metadata = [*token.items(), *client._credential()]
        try:
            if method.descriptor.server_streaming:
                with closing(self.peer.unary_stream(method.path)(request, metadata=metadata)) as stream:
                    next(stream)
            elif method.descriptor.client_streaming:
                self.peer.stream_unary(method.path)(iter([request]), metadata=metadata)
            else:
                self.peer.unary_unary(method.path)(request, metadata=metadata)
        except TenonError as error:
            return error.reason.name, error.message, error.details
        return None

    def _over_rest(self, route, client, token, request):
        path = route.template.format(**{field.name: getattr(request, field.name) for field in route.reader.segments})
        body, keys = None, {}
        for field, value in request.ListFields():
            if field is route.reader.body_field:
                body = jsontext.dump(field_encoder(field)(request))
            elif field.name == "options":
                keys["dryRun"] = value.dry_run
            elif field not in route.reader.segments:
                keys[field.json_name] = field_encoder(field)(request)
        if route.reader.has_body and not route.reader.body_field:
            body, keys = jsontext.dump(keys), {}
        answer = client.request(route.verb, f"http://tenon{path}", content=body, headers=token, **keys)
        if answer.is_success:
            return None
        error = answer.json()["error"] if answer.json().get("success") is False else answer.json()
        return error["code"], error["message"], error.get("details", {})


def unknown_ids(method, routes):
    """A request that names only things which do not exist."""
    named = {field.name for route in routes for field in route.reader.segments if field.type == field.TYPE_STRING} | {
        "organization_id"
    }
    return method.request_type(
        **dict.fromkeys(named.intersection(method.descriptor.input_type.fields_by_name), "unknown")
    )


def previewed(method, fields):
    names = method.descriptor.input_type.fields_by_name
    preview = {"options": {"dry_run": True}} if "options" in names else {"dry_run": True} if "dry_run" in names else {}
    return method.request_type(**fields, **preview)


def test_every_rpc_has_its_verdicts_written_down():
    assert {name_of(method) for method in methods().values()} == VERDICTS.keys()


@pytest.mark.parametrize("posture", ["single", "group", "isolated"])
def test_every_rpc_by_every_caller(start_stack, posture):
    with closing(Trial(start_stack(posture=posture), posture)) as trial:
        for method in sorted(methods().values(), key=lambda method: name_of(method) in ENDING_SESSIONS):
            for caller in CALLERS:
                try_one(trial, method, caller)


def try_one(trial, method, caller):
    row, code = VERDICTS[name_of(method)]
    verdict = OK if row[caller] == WALL and trial.posture == "single" else row[caller]
    requests = [unknown_ids(method, trial.routes[method.path])]
    if row is WRITERS:
        fields = trial.writes[name_of(method)]
        requests = [previewed(method, fields)] + ([] if verdict == OK else [method.request_type(**fields), *requests])
    before = None if verdict == OK else trial.settled_state()
    for request in requests:
        for way, call in trial.ways(method, caller, request):
            client = trial.client(caller, method)
            trial.reached.clear()
            refusal = call(client)
            where = f"{name_of(method)} by {caller} over {way}: {refusal}"
            reached = method.path in trial.reached
            if verdict == OK:
                assert reached, where
                assert refusal is None if row is WRITERS else (refusal or [""])[0] != "INTERNAL_ERROR", where
            else:
                check_refusal(trial, verdict, code, refusal, where)
                assert not reached or method.internal, where  # the gate itself calls some of those
                if verdict == WALL and name_of(method) == "Install" and request.HasField("manifest"):
                    assert refusal[2] == {"manifestId": "com.example.other"}, where
    assert verdict == OK or trial.state() == before, f"{name_of(method)} by {caller} changed something"


def check_refusal(trial, verdict, code, refusal, where):
    assert refusal, where
    reason, message, _ = refusal
    assert reason == ("UNAUTHENTICATED" if verdict == SIGN_IN else code), where
    words = {
        CAPABILITY: ["capability `"],
        WALL: [f"`{trial.posture}`", "Ask the platform operator"],
        OPERATOR_ONLY: ["Only the platform operator"],
    }
    assert all(word in message for word in words.get(verdict, [])), where
