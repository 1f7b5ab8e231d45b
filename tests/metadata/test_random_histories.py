"""Random saves, deletes, publishes, reverts and restarts, held against a small model of the rules."""

from collections import Counter
from contextlib import closing

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.faults.effort import LONG
from tests.support.items import P, Q, R, a_view, an_object, create_package, lookup, problems
from tests.support.stack import ok

REACH = {P: {P}, Q: {P, Q}, R: {R}}
packages = st.sampled_from([Q, P, R])
object_names = st.sampled_from(["apple", "pear"])
columns = st.sampled_from(["name", "size"])


@st.composite
def documents(draw):
    name = draw(object_names)
    if draw(st.integers(0, 2)) == 0:
        return "view", a_view(f"{name}.all", draw(columns))
    fields = {"size": "number"} if draw(st.booleans()) else {}
    if draw(st.integers(0, 2)) == 0:
        fields["other"] = lookup(draw(object_names))
    return "object", an_object(name, **fields)


def is_sound(items):
    """`items` maps (type, name, package) to a document. Each object has one owner, and each reference resolves."""
    objects = {name: (package, body) for (kind, name, package), body in items.items() if kind == "object"}

    def resolves(package, name, field):
        return name in objects and objects[name][0] in REACH[package] and field in objects[name][1]["fields"]

    return len(objects) == sum(kind == "object" for kind, _, _ in items) and all(
        resolves(package, body["object"], body["config"]["columns"][0]["field"])
        if kind == "view"
        else "other" not in body["fields"] or resolves(package, body["fields"]["other"]["reference"], "name")
        for (kind, _, package), body in items.items()
    )


class Environment(RuleBasedStateMachine):
    def __init__(self, stack, outcomes):
        super().__init__()
        self.stack, self.outcomes = stack, outcomes
        self.operator = self.stack.operator
        for package in (P, Q, R):
            create_package(self.operator, package, needs=sorted(REACH[package] - {package}))
        self.live, self.drafts, self.commits = {}, {}, []
        self.checked = None

    def teardown(self):
        with closing(self.stack):
            assert problems(self.stack) == []

    def attempt(self, route, allowed, verb, path, body=None, **options):
        """Tries a dry run, then the real write. Both must give the model's verdict. Returns the answer of a success."""
        answers = [self.operator.request(verb, path, body, dryRun=dry, **options) for dry in (True, False)]
        assert answers[0].status_code == answers[1].status_code < 500, answers[1].text
        dry, real = (ok(answer) if answer.is_success else answer.json() for answer in answers)
        succeeded = answers[1].is_success and real["success"]
        assert succeeded == allowed, answers[1].text
        if succeeded:
            assert (dry["plan"]["changes"], dry["plan"]["storage"]) == (
                real["plan"]["changes"],
                real["plan"]["storage"],
            )
        else:
            assert dry == real
        self.outcomes[route, allowed] += 1
        return real if succeeded else None

    def change(self, route, changes, *call, conflict=False, **options):
        after = {key: body for key, body in (self.live | changes).items() if body}
        answer = self.attempt(route, is_sound(after) and not conflict, *call, **options)
        if answer:
            made = {key: (self.live.get(key), body) for key, body in changes.items() if self.live.get(key) != body}
            assert ("commitId" in answer) == bool(made)
            if made:
                self.commits.append((answer["commitId"], made))
            self.live = after
        return answer

    @rule(document=documents(), package=packages)
    def save(self, document, package):
        kind, body = document
        self.change(
            "save", {(kind, body["name"], package): body}, "PUT", f"/meta/{kind}/{body['name']}", body, package=package
        )

    @rule(document=documents(), package=packages)
    def save_draft(self, document, package):
        kind, body = document
        key = (kind, body["name"], package)
        free = kind == "view" or all(other == key for other in self.live if other[:2] == key[:2])
        if self.attempt("draft", free, "PUT", f"/meta/{kind}/{body['name']}", body, package=package, mode="draft"):
            self.drafts[key] = (body, self.drafts[key][1] if key in self.drafts else self.live.get(key))

    @precondition(lambda self: self.live)
    @rule(data=st.data())
    def delete(self, data):
        kind, name, package = key = data.draw(st.sampled_from(sorted(self.live)))
        self.change("delete", {key: None}, "DELETE", f"/meta/{kind}/{name}", package=package)

    @precondition(lambda self: self.drafts)
    @rule(data=st.data(), force=st.booleans())
    def publish(self, data, force):
        package = data.draw(st.sampled_from(sorted(self.drafts)))[2]
        batch = {key: draft for key, draft in self.drafts.items() if key[2] == package}
        stale = any(self.live.get(key) not in draft for key, draft in batch.items())
        changes = {key: body for key, (body, _) in batch.items()}
        if self.change(
            "publish", changes, "POST", f"/packages/{package}/publish-drafts", conflict=stale and not force, force=force
        ):
            self.drafts = {key: draft for key, draft in self.drafts.items() if key not in batch}

    @precondition(lambda self: self.commits)
    @rule(data=st.data(), force=st.booleans())
    def revert(self, data, force):
        commit_id, made = data.draw(st.sampled_from(self.commits))
        moved_on = any(self.live.get(key) not in states for key, states in made.items())
        path = f"/packages/{next(iter(made))[2]}/commits/{commit_id}/revert"
        self.change(
            "revert",
            {key: before for key, (before, _) in made.items()},
            "POST",
            path,
            conflict=moved_on and not force,
            force=force,
        )

    @precondition(lambda self: self.commits)
    @rule()
    def restart(self):
        self.stack.restart()
        self.outcomes["restart", True] += 1

    @invariant()
    def serves_what_the_model_holds(self):
        served = {
            (kind, each["name"], each["_packageId"]): each
            for kind in ("object", "view")
            for each in ok(self.operator.get(f"/meta/{kind}"))["items"]
        }
        assert served.keys() == self.live.keys()
        assert is_sound(served)
        for key, body in self.live.items():
            if key[0] == "view":
                assert served[key]["config"] == body["config"]
            else:
                assert {
                    name: field for name, field in served[key]["fields"].items() if not field.get("system")
                } == body["fields"]
        drafts = ok(self.operator.get("/meta/_drafts"))["drafts"]
        assert {(each["type"], each["name"], each["packageId"]) for each in drafts} == self.drafts.keys()

    @invariant()
    def a_rebuilt_registry_the_ledger_and_the_tables_agree_with_the_running_registry(self):
        """A short run looks for the trace of a draft or a refusal only after the next commit or restart."""
        if self.checked != (state := (len(self.commits), self.stack.node)) or LONG:
            assert problems(self.stack) == []
        self.checked = state


def test_random_histories_follow_the_model(request, database_url, start_stack):
    postgres, outcomes = database_url and request.getfixturevalue("postgres_template"), Counter()
    run_state_machine_as_test(
        lambda: Environment(start_stack(database_url=postgres and postgres.create_database()), outcomes),
        settings=settings(max_examples=(6 if LONG else 3) if postgres else 20, stateful_step_count=40),
    )
    if not postgres:  # the longer run must have met both verdicts at every route
        routes = ("save", "draft", "delete", "publish", "revert")
        assert outcomes.keys() == {
            ("restart", True),
            *((route, verdict) for route in routes for verdict in (True, False)),
        }
