"""What is special to S3: changes that take many requests, and a lock that can be lost."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from keras_copy.errors import InputError
from keras_copy.storage import s3
from serving.repository import Repository, lease

FILES = ["fingerprint.pb", "saved_model.pb", "variables/data"]


@pytest.fixture
def repository(bucket, unverified):
    return Repository(bucket.url)


def test_no_request_of_a_push_rollback_or_removal_leaves_half_a_version(repository, bucket, export):
    for name in "abc":
        repository.push(export(name), keep=2)
    repository.rollback()
    repository.rollback(3)
    stored, served = set(), []
    for method, key, *_ in bucket.server.requests:
        if method in ("PUT", "DELETE"):
            (stored.add if method == "PUT" else stored.discard)(key)
            names = [key.split("/")[0] for key in stored if key.endswith("/saved_model.pb")]
            assert all(f"{name}/{file}" in stored for name in names for file in FILES)
            served.append(max(filter(str.isdigit, names), default=None))
    assert [name for name, _ in itertools.groupby(served)] == [None, "1", "2", "3", "2", "3"]
    assert sorted(stored - {""}) == bucket.keys()
    assert [version.state for version in repository.history()] == ["removed", "kept", "served"]


def test_a_push_that_is_cut_off_is_cleared_away_and_its_number_stays_used(
    repository, bucket, export, monkeypatch
):
    repository.push(export("a"))
    bucket.put("0/variables/data", b"somebody else is uploading this")
    cut_off = threading.Event()

    def from_the_graph_on(method, key):
        if key == "2/saved_model.pb":
            cut_off.set()
        return cut_off.is_set()

    bucket.server.refuses = from_the_graph_on
    with pytest.raises(InputError, match="AccessDenied"):
        repository.push(export("b"))
    bucket.server.refuses = None
    assert {".lock", "2/variables/data"} < set(bucket.keys()) and repository.versions() == [1]

    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.5)
    assert repository.push(export("b")) == 3
    assert {key.split("/")[0] for key in bucket.keys()} == {"0", "1", "3", "history"}  # noqa: SIM118


def test_a_refused_upload_is_cleared_away_at_once(repository, bucket, export):
    bucket.server.refuses = lambda method, key: key == "1/saved_model.pb"
    with pytest.raises(InputError, match="AccessDenied"):
        repository.push(export("a"))
    assert bucket.keys() == ["history/1.json"]


def test_concurrent_pushers_get_their_own_numbers(repository, bucket, export, monkeypatch):
    monkeypatch.setattr(lease, "_POLL_SECONDS", 0.1)
    with ThreadPoolExecutor(3) as pool:
        numbers = list(pool.map(lambda name: Repository(bucket.url).push(export(name)), "abc"))
    assert sorted(numbers) == [1, 2, 3]
    for number, name in zip(numbers, "abc", strict=True):
        assert {bucket.get(f"{number}/{file}") for file in FILES} == {name.encode()}


@pytest.mark.parametrize("taken", [".lock", "history/1.json"])
def test_a_pusher_that_has_lost_its_lock_or_its_number_writes_nothing(
    repository, bucket, export, monkeypatch, taken
):
    monkeypatch.setattr("serving.repository.verify", lambda folder: bucket.put(taken, b"theirs"))
    with pytest.raises(InputError):
        repository.push(export("a"))
    assert bucket.keys() == [taken] and bucket.get(taken) == b"theirs"


def test_a_slow_holder_keeps_renewing_its_lock(bucket, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.2)
    writes = threading.Semaphore(0)
    with lease.Lease(f"{bucket.url}/lock").held():
        bucket.server.refuses = lambda method, key: writes.release()
        assert writes.acquire(timeout=60) and writes.acquire(timeout=60)
    assert bucket.keys() == []


def test_a_conditional_write_that_is_repeated_knows_its_own_object(bucket):
    url = f"{bucket.url}/lock"
    assert s3.write(url, b"ours", IfNoneMatch="*") == s3.write(url, b"ours", IfNoneMatch="*")
    with pytest.raises(s3.Conflict):
        s3.write(url, b"theirs", IfNoneMatch="*")


def test_a_download_never_leaves_its_folder(repository, bucket, export):
    repository.push(export("a"))
    bucket.put("1/../../outside", b"")
    with pytest.raises(InputError, match="no model's file"):
        repository.current()
