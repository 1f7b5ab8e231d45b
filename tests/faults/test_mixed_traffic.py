import copy
import random
import time
from collections import Counter

import psutil

from tests.faults import promises
from tests.faults.effort import LONG, SEED
from tests.faults.traffic import Traffic
from tests.support.compose import SERVING, Compose
from tests.support.items import P, Q
from tests.support.processes import ACCOUNT, DEFAULT_WORKERS, Deployment, tenon

TARGETS = (*SERVING, "postgres")
FAULTS = 200 if LONG else len(TARGETS)


def test_every_promise_holds_while_services_are_killed_and_the_database_crashes(tmp_path, program):
    chance, dealt, began = random.Random(SEED), Counter(), time.monotonic()
    with Compose(tmp_path, program, replicas=dict.fromkeys(SERVING, 2), fsync=LONG) as compose:
        traffic = Traffic(compose, SEED)
        told = traffic.told
        with traffic.flowing():
            for target in [each for _ in range(FAULTS) for each in chance.sample(TARGETS, len(TARGETS))][:FAULTS]:
                traffic.wait_for_progress()
                time.sleep(chance.uniform(0, 0.3))
                strike(compose, target, chance)
                dealt[target] += 1
            traffic.wait_for_progress()
            traffic.wait_for_every_kind()
        found = promises.look(traffic.operator, told)
        checked = compose.run("metadata", "check")

    print(f"\nseed {SEED}, {time.monotonic() - began:.0f} s\nfaults: {dict(dealt)}\nanswers: {dict(traffic.answers)}")
    print(f"acknowledged: {dict(traffic.successes)}\ncommits: {len(found.commits)}, records: {len(found.records)}")
    assert promises.broken(told, found) == {}
    assert checked.returncode == 0, checked.stdout + checked.stderr
    each_checker_notices_a_breach(told, found)


def test_every_promise_holds_on_sqlite_while_workers_and_the_command_are_killed(tmp_path):
    chance = random.Random(SEED)
    with Deployment(tmp_path, **ACCOUNT | DEFAULT_WORKERS) as server:
        server.sign_in_as_operator, server.gateways = server.sign_in, [server.http, server.http]
        traffic, command = Traffic(server, SEED), server.processes["all"]
        with traffic.flowing():
            for turn in range(FAULTS if LONG else 3):
                traffic.wait_for_progress()
                time.sleep(chance.uniform(0, 0.3))
                if turn % 2:
                    command.kill()
                    command.start()
                    command.wait_until_ready()
                else:
                    for worker in psutil.Process(command.process.pid).children():
                        worker.kill()
            traffic.wait_for_progress()
            traffic.wait_for_every_kind()
        assert promises.broken(traffic.told, promises.look(traffic.operator, traffic.told)) == {}
        checked = tenon("check", "--data", server.data)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def strike(compose, target, chance):
    if target == "postgres":
        compose.postgres.restart("immediate")
        return
    victims = chance.sample(compose.replicas[target], chance.choice([1, 1, 2]))
    for victim in victims:
        victim.kill()
    for victim in victims:
        victim.start()
    for victim in victims:
        victim.wait_until_ready()


def each_checker_notices_a_breach(real_told, real_found):
    """The real run's evidence, with one thing wrong each time."""
    record = next(key for key in real_told.records if key[1].startswith("single"))
    app = next(app for app, states in real_told.apps.items() if states == {"whole"})
    prize, winner = real_told.claims[0]
    loser = Q if winner == P else P
    places = {event["recordId"]: place for place, event in enumerate(real_told.events)}
    created, tally = places[real_found.records[record]["id"]], real_told.events[0]["recordId"]
    first, second = [place for place, event in enumerate(real_told.events) if event["recordId"] == tally][:2]
    breaches = {
        promises.no_acknowledged_write_is_lost: [
            lambda told, found: found.pages.remove(min(told.pages)),
            lambda told, found: found.releases.pop(),
            lambda told, found: found.records.pop(record),
            lambda told, found: found.records[record].update(size=None),
            lambda told, found: told.commits.add("cmt_lost"),
        ],
        promises.no_write_is_there_in_part: [
            lambda told, found: told.pairs.append([record, (record[0], "its other half")]),
            lambda told, found: found.apps.update({app: "(True, True, 1)"}),
        ],
        promises.no_object_has_two_owners: [
            lambda told, found: found.holders[prize].add(loser),
            lambda told, found: told.claims.append((prize, loser)),
        ],
        promises.the_watcher_sees_each_commit_once_and_in_order: [
            lambda told, found: told.watched.pop(1),
            lambda told, found: told.watched.insert(1, told.watched[1]),
            lambda told, found: told.watched.insert(1, told.watched.pop(2)),
            lambda told, found: told.watched.append((*told.watched.pop()[:2], 0)),
        ],
        promises.the_follower_sees_each_event_once_and_each_records_in_order: [
            lambda told, found: told.events.pop(created),
            lambda told, found: told.events.append(told.events[created]),
            lambda told, found: told.events.pop(second),
            lambda told, found: told.events.insert(first, told.events.pop(second)),
        ],
        promises.every_answer_is_right_or_an_outage: [lambda told, found: told.surprises.append("a 500")],
    }
    for promise in promises.PROMISES:
        for breach in breaches[promise]:
            told, found = copy.deepcopy((real_told, real_found))
            breach(told, found)
            assert promises.broken(told, found).keys() == {promise}
