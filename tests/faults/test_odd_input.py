"""Every RPC and every REST route, as the protos declare them, gets requests that are nearly right."""

import random
import re
import traceback
from collections import Counter, defaultdict
from contextlib import closing

import pytest
from hypothesis import Phase, given, seed, settings

from tenon.api.v1.options_pb2 import WHO_PEER
from tenon.identity.v1.resolver_pb2 import FindNonMembersRequest, ListMemberIdsRequest, RecordRefusalRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.identity.v1.tenants_pb2 import FindMembersRequest, ListTenantsRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_gateway.app import create_app
from tenon_gateway.routes import declared_routes
from tenon_model.errors import Reason, TenonError
from tenon_rpc.contracts import methods
from tests.faults import rest
from tests.faults.effort import LONG, SEED
from tests.faults.oddities import WILD, Oddities
from tests.faults.sample_environment import SampleEnvironment
from tests.support.items import problems
from tests.support.processes import PATIENCE_SECONDS

ROUNDS = 12 if LONG else 1
PASSES = 12 if LONG else 2
DISMANTLING = re.compile(
    "Delete|Uninstall|Disable|Revert|Rollback|Remove|Revoke|Leave|SetActive|CreateOrganization|SignOut|ChangePass"
    "|Suspend|Erase|Ban|Forget|TwoFactor|SetStorageQuota|HandOver|Handover|Yank|LockRecord"
)
LEAK = re.compile(r'Traceback|File "|\.py\b|sqlalchemy|psycopg|sqlite3|\[SQL|SELECT .* FROM|INSERT INTO|object at 0x')


class Fuzzer:
    def __init__(self, stack, log):
        self._stack, self._log, self._sample = stack, log, SampleEnvironment(stack)
        self._app, self._routes = create_app(stack.node.public), defaultdict(list)
        for route in declared_routes(stack.node.public):
            self._routes[route.method.path].append(route)
        self.statuses, self.faults = Counter(), {}

    def feed(self, method, odd):
        for route in (None, *self._routes[method.path]):
            request = odd.request(method, self._sample.scene(method, odd.chance))
            self._log.clear()
            if route:
                status, answer, sent = rest.send(self._app, route, request, self._stack.operator.token, odd)
            else:
                status, answer, sent = *self._call(method, request), str(request)
            self.statuses[status] += 1
            errors = [record for record in self._log.records if record.levelname == "ERROR"]
            # Nothing is down, so a 503 is a fault too, but for a revision that the ledger does not have.
            failed = status == 500 or (status == 503 and "cannot reach revision" not in answer)
            if failed or errors or LEAK.search(answer):
                cause = errors[0].exc_info if errors else None
                trace = "".join(traceback.format_exception(*cause)[-4:])[-1200:] if cause else self._log.text[-300:]
                frames = traceback.extract_tb(cause[2]) if cause else ()
                place = [frame[:2] for frame in frames if "site-packages" not in frame.filename][-4:] or method.path
                self.faults.setdefault(str(place), f"{method.path}: {status} {answer[:200]}\n{sent[:600]}\n{trace}")

    def _call(self, method, request):
        caller = self._stack.node.peers if method.who == WHO_PEER else self._stack.operator
        is_watch = method.descriptor.name.startswith("Watch")
        seconds = 1 if is_watch else PATIENCE_SECONDS
        try:
            if method.descriptor.client_streaming:
                return 200, str(caller.stream_unary(method.path)(iter([request, method.request_type(last=True)])))
            if not method.descriptor.server_streaming:
                return 200, str(caller.unary_unary(method.path)(request))
            with closing(caller.unary_stream(method.path)(request, timeout=seconds)) as stream:
                return 200, str(next(stream, ""))
        except TenonError as error:
            waited = is_watch and "DEADLINE_EXCEEDED" in error.message
            return 200 if waited else error.reason.http_status, f"{error.message} {error.details}"


def share_of(method):
    """Documents have far more ways to be odd."""
    name = method.descriptor.name
    return 12 if name in ("SaveItem", "Install", "QueryRecords", "ListRecords", "CreateRecord", "UpdateRecord") else 1


@pytest.mark.parametrize("number", range(ROUNDS))
def test_no_input_causes_a_500_or_an_answer_with_sql_or_a_stack_trace(start_stack, database_url, caplog, number):
    stack = start_stack(database_url=database_url, posture="isolated")
    fuzzer, chance = Fuzzer(stack, caplog), random.Random(f"{SEED} {number} {bool(database_url)}")
    last = [method for method in methods().values() if DISMANTLING.search(method.descriptor.name)]
    first = [method for method in methods().values() if method not in last for _ in range(share_of(method))]

    @seed(chance.getrandbits(32))
    @settings(max_examples=PASSES * 10, phases=[Phase.generate], derandomize=False)
    @given(WILD)
    def feed_a_tenth(wild):
        for method in next(tenths, ()):
            fuzzer.feed(method, Oddities(chance, wild))

    for group in (first, last):
        order = [method for _ in range(PASSES) for method in chance.sample(group, len(group))]
        order.sort(key=lambda method: bool(re.match("SignOut|RevokeAll|ChangePass", method.descriptor.name)))
        size = len(order) // (PASSES * 10) + 1
        tenths = (order[start : start + size] for start in range(0, len(order), size))
        feed_a_tenth()
        assert next(tenths, None) is None

    print(f"\n{fuzzer.statuses.total()} calls: {sorted(fuzzer.statuses.items())}")
    assert not fuzzer.faults, "\n\n".join(fuzzer.faults.values())
    assert problems(stack) == []
    assert fuzzer.statuses[200] + fuzzer.statuses[201] > fuzzer.statuses.total() / 5, "too few got past the checks"


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("FindSuspended", {"organization_ids": ["a", "a\0b"]}),
        ("ListNames", {"limit": -1}),
        ("GetMemberGroups", {"most_listed": -2}),
    ],
)
def test_what_postgresql_cannot_take_is_refused_between_services_too(start_stack, name, fields):
    [method] = [method for method in methods().values() if method.descriptor.name == name]
    with pytest.raises(TenonError) as refusal:
        start_stack().node.peers.unary_unary(method.path)(method.request_type(**fields))
    assert refusal.value.reason is Reason.INVALID_REQUEST


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_to_an_rpc_that_takes_a_nul_it_names_nothing_in_any_text(stack):
    resolver, tenants, nul = stack.peer(ResolverServiceStub), stack.peer(TenantServiceStub), "a\0b"
    candidates = [{"organization_id": nul, "user_ids": ["someone"]}]
    for count_former in (False, True):
        asked = FindNonMembersRequest(candidates=candidates, count_former=count_former)
        assert resolver.FindNonMembers(asked).non_members == asked.candidates
    assert resolver.ListMemberIds(ListMemberIdsRequest(organization_id=nul)).user_ids == []
    for fields in ({"id_or_slug": nul}, {"page_token": nul}):
        assert tenants.ListTenants(ListTenantsRequest(**fields)).tenants == []
    for organization_id, role in ((nul, "owner"), ("org", nul)):
        asked = FindMembersRequest(organization_id=organization_id, selectors=[{"role": role}])
        assert [list(each.members) for each in tenants.FindMembers(asked).found] == [[]]


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_text_that_no_index_can_hold_is_refused_and_is_no_outage(stack):
    incompressible = "".join(map(chr, random.Random(1).choices(range(0x4E00, 0x9FFF), k=4000)))
    with pytest.raises(TenonError, match="too large for PostgreSQL") as refusal:
        stack.peer(ResolverServiceStub).RecordRefusal(RecordRefusalRequest(user_id="a", tenant_id=incompressible))
    assert refusal.value.reason is Reason.INVALID_REQUEST
