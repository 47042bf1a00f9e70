from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from limbwise_worker.jobs import MAX_ATTEMPTS, Jobs
from limbwise_worker.specs import ExportSpec
from limbwise_worker.tables import UNFINISHED, Table
from limbwise_worker.worker_registry import WorkerRegistry

LEASE_S = 30


@pytest.fixture
def jobs(backend, clock):
    return Jobs(backend.database, LEASE_S, clock)


@pytest.fixture
def get(backend):
    return backend.queries.get


def queued(jobs, owner=""):
    job_id = jobs.reserve()
    jobs.enqueue(job_id, owner, 1000, queue="cpu", frames=10)
    return job_id


def test_migrations_build_the_tables_that_the_code_expects(backend):
    with backend.database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_of_many_deliveries_at_once_one_wins(jobs, get):
    job_id = queued(jobs)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda worker: jobs.claim(job_id, str(worker)), range(16)))
    assert sum(claim is not None for claim in claims) == 1
    assert get(job_id).attempts == 1


def test_an_upload_in_progress_is_neither_seen_nor_run(jobs, get):
    job_id = jobs.reserve()
    assert get(job_id) is None
    assert jobs.claim(job_id, "worker") is None


def test_a_heartbeat_keeps_a_job_past_its_first_lease(jobs, get, clock):
    job_id = queued(jobs)
    claim = jobs.claim(job_id, "worker")
    for done in range(5):
        clock.now_s += LEASE_S - 1
        jobs.requeue_lapsed()
        assert jobs.renew(claim, frames_done=done)
    assert get(job_id).frames_done == 4


def test_a_worker_given_up_for_dead_cannot_touch_the_next_attempt(jobs, clock):
    job_id = queued(jobs)
    stale = jobs.claim(job_id, "first")
    clock.now_s += LEASE_S
    jobs.requeue_lapsed()
    fresh = jobs.claim(job_id, "second")
    assert not jobs.renew(stale)
    assert not jobs.fail(stale, "no_person", "Nobody.")
    assert not jobs.succeed(stale)
    assert jobs.succeed(fresh)
    assert jobs.succeed(fresh)  # as after an answer that was lost
    assert not jobs.succeed(stale)


def test_a_job_that_kills_its_workers_fails_in_the_end(jobs, get, clock):
    job_id = queued(jobs)
    for _ in range(MAX_ATTEMPTS):
        assert jobs.claim(job_id, "worker")
        clock.now_s += LEASE_S
        jobs.requeue_lapsed()
    row = get(job_id)
    assert (row.status, row.error_code) == ("failed", "worker_lost")


def test_stopping_a_worker_costs_no_attempt_and_spares_other_workers(jobs, get):
    mine, theirs = queued(jobs), queued(jobs)
    jobs.claim(theirs, "other")
    for _ in range(MAX_ATTEMPTS + 1):
        assert jobs.claim(mine, "worker")
        jobs.release("worker")
    assert (get(mine).status, get(mine).attempts) == ("queued", 0)
    assert get(theirs).status == "running"


def started(backend, jobs, clock, queue="cpu"):
    clock.now_s += 1
    return jobs.claim(backend.queries.next_in_turn(queue), "worker")


def test_keys_take_turns_and_each_keys_jobs_keep_their_order(backend, jobs, clock):
    ids = {}
    for name in ("a1", "a2", "a3", "a4", "b1", "c1", "c2"):
        clock.now_s += 1
        ids[queued(jobs, owner=name[0])] = name
    order = []
    for _ in ids:
        order.append(ids[(claim := started(backend, jobs, clock)).id])
        jobs.mark_deleted(claim.id)  # Deleting its jobs gains a key no turn.
    assert order == ["a1", "b1", "c1", "a2", "c2", "a3", "a4"]
    assert backend.queries.next_in_turn("cpu") is None


def test_a_key_with_long_jobs_does_not_come_to_hold_every_worker(backend, jobs, clock):
    for owner in 3 * ["long"] + 3 * ["short"]:
        clock.now_s += 1
        queued(jobs, owner)
    assert started(backend, jobs, clock).owner == "long"
    for _ in range(3):
        claim = started(backend, jobs, clock)
        assert claim.owner == "short"
        jobs.succeed(claim)


def test_exports_take_turns_for_the_keys_of_their_jobs(backend, jobs, get, clock):
    first, second = (get(queued(jobs, owner)) for owner in "ab")
    for frame, job in enumerate([first, first, first, second]):
        clock.now_s += 1
        jobs.enqueue_export(job, ExportSpec("overlay.jpg", 0, False, job.id, frame), "photo")
    assert jobs.succeed(started(backend, jobs, clock, "photo"))
    assert started(backend, jobs, clock, "photo").parent_id == second.id


def test_only_an_abandoned_upload_is_due_for_removal(jobs, clock):
    abandoned, _ = jobs.reserve(), queued(jobs)
    clock.now_s += 600
    assert jobs.due_for_removal() == []
    clock.now_s += 86_400
    assert jobs.due_for_removal() == [abandoned]


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["claim", "claim", "lapse", "lapse", "release", "cancel", "succeed", "fail"])))
def test_in_any_order_of_events_one_claim_at_most_holds_and_an_end_is_final(jobs, get, clock, events):
    job_id, claims, end = queued(jobs), [], None
    for event in events:
        if event == "claim":
            claims += filter(None, [jobs.claim(job_id, "worker")])
        elif event == "lapse":
            clock.now_s += LEASE_S
            jobs.requeue_lapsed()
        elif event == "release":
            jobs.release("worker")
        elif event == "cancel":
            jobs.cancel(job_id)
        elif claims:
            jobs.succeed(claims[-1]) if event == "succeed" else jobs.fail(claims[0], "no_person", "Nobody.")
        row = get(job_id)
        assert sum(jobs.renew(claim) for claim in claims) == (row.status == "running")
        assert 0 <= row.attempts <= MAX_ATTEMPTS
        assert end in (None, row.status)
        end = None if row.status in UNFINISHED else row.status


def test_a_worker_leaves_the_registry_when_it_stops_or_falls_silent(backend, clock):
    worker_registry = WorkerRegistry(backend.database, LEASE_S, clock)
    worker_registry.report("first", ["cpu", "gpu"])
    worker_registry.report("second", ["cpu"])
    assert worker_registry.workers() == {"cpu": 2, "gpu": 1}
    worker_registry.report("first", [])
    assert worker_registry.workers() == {"cpu": 1}
    clock.now_s += LEASE_S + 1
    assert worker_registry.workers() == {}
