import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from keras_copy.errors import InputError
from serving.repository import Repository, Withdrawn, resolve

# Pushes argv[2] to argv[1], and dies without any clean-up at rename number argv[3].
PUSHER = """
import itertools, os, sys
from serving import repository
repository.verify = lambda folder: None
renames = itertools.count(1)
def die(event, args):
    if event == "os.rename" and next(renames) == int(sys.argv[3]):
        os._exit(9)
sys.addaudithook(die)
print(repository.Repository(sys.argv[1]).push(sys.argv[2], keep=int(sys.argv[4])))
"""


@pytest.fixture
def repository(request, tmp_path, unverified):
    if getattr(request, "param", "folder") == "s3":
        return Repository(f"{request.getfixturevalue('bucket').url}/run/serving/")
    return Repository(tmp_path / "run" / "serving")


anywhere = pytest.mark.parametrize("repository", ["folder", "s3"], indirect=True)


def served(repository):
    return (repository.current() / "saved_model.pb").read_text()


def states(repository):
    return {version.number: version.state for version in repository.history()}


def pusher(repository, export, die_at=0, keep=100):
    arguments = map(str, [repository.path, export, die_at, keep])
    return subprocess.Popen([sys.executable, "-c", PUSHER, *arguments], stdout=subprocess.PIPE)


def test_only_an_export_that_runs_in_a_fresh_process_is_published(toy_export, tmp_path):
    repository = Repository(tmp_path / "serving")
    with pytest.MonkeyPatch.context() as patch:  # `finished_run` has a good one pass that process.
        patch.setattr("serving.repository.verify", lambda folder: None)
        assert repository.push(toy_export) == 1
    broken = shutil.copytree(toy_export, tmp_path / "broken")
    (broken / "variables/variables.data-00000-of-00001").write_bytes(b"cut short")
    with pytest.raises(InputError, match="broken was not pushed"):
        repository.push(broken)
    assert sorted(os.listdir(repository.path)) == [".lock", "1", "history"]


def test_the_last_n_are_kept_and_numbers_sort_as_numbers(repository, export):
    numbers = [repository.push(export(f"m{i}"), keep=3, scores={"bleu": i}) for i in range(11)]
    assert numbers == list(range(1, 12))
    assert repository.versions() == [9, 10, 11]
    assert served(repository) == "m10"
    assert [(v.state, v.scores) for v in repository.history()[-4:]] == [
        ("removed", {"bleu": 7}),
        ("kept", {"bleu": 8}),
        ("kept", {"bleu": 9}),
        ("served", {"bleu": 10}),
    ]


@anywhere
def test_pushing_the_served_model_again_adds_nothing(repository, export):
    assert [repository.push(export(name)) for name in "aaba"] == [1, 1, 2, 3]


@anywhere
def test_a_rollback_holds_against_the_same_push_and_can_be_undone(repository, export):
    for name in "abc":
        repository.push(export(name))
    assert repository.rollback() == 2
    with pytest.raises(Withdrawn, match="--to 3"):
        repository.push(export("c"))
    assert served(repository) == "b"
    assert repository.rollback(1) == 1
    assert states(repository) == {1: "served", 2: "withdrawn", 3: "withdrawn"}
    assert repository.rollback(3) == 3
    assert served(repository) == "c"
    assert repository.push(export("c")) == 3


def test_a_number_is_never_used_twice(repository, export):
    repository.push(export("a"))
    repository.push(export("b"))
    repository.rollback()
    shutil.rmtree(repository.path / "withdrawn-2")
    assert repository.push(export("c")) == 3
    shutil.rmtree(repository.path / "3")
    assert repository.push(export("d")) == 4


def test_impossible_rollbacks_change_nothing(repository, export):
    repository.push(export("a"))
    with pytest.raises(InputError, match="no earlier version"):
        repository.rollback()
    repository.push(export("b"))
    with pytest.raises(InputError, match=r"no version 7\. Choose one of: 1, 2"):
        repository.rollback(7)
    (repository.path / "1/saved_model.pb").write_text("damaged")
    with pytest.raises(InputError, match="has changed"):
        repository.rollback()
    assert served(repository) == "b"


def test_a_kill_at_any_rename_leaves_a_whole_model_and_the_push_can_be_repeated(repository, export):
    repository.push(export("m0"))
    for step in itertools.count(1):
        new = export(f"m{step}")
        process = pusher(repository, new, die_at=step, keep=1)
        process.communicate()
        assert served(repository) in (f"m{step - 1}", f"m{step}")
        number = repository.push(new, keep=1)
        assert served(repository) == f"m{step}"
        assert sorted(os.listdir(repository.path)) == [".lock", str(number), "history"]
        if process.returncode == 0:
            break
    assert step > 3


def test_a_full_disk_leaves_the_last_version(repository, export, monkeypatch):
    repository.push(export("a"))

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full)
    with pytest.raises(OSError, match="No space"):
        repository.push(export("b"), keep=1)
    assert served(repository) == "a"
    assert sorted(os.listdir(repository.path)) == [".lock", "1", "history"]


def test_concurrent_pushers_get_their_own_numbers(repository, export):
    processes = {name: pusher(repository, export(name)) for name in "abcdef"}
    numbers = {name: int(process.communicate()[0]) for name, process in processes.items()}
    assert sorted(numbers.values()) == [1, 2, 3, 4, 5, 6]
    for name, number in numbers.items():
        assert (repository.path / f"{number}/saved_model.pb").read_text() == name


def test_resolve_takes_a_run_a_repository_or_a_saved_model(repository, export, tmp_path):
    repository.push(export("a"))
    version = repository.path / "1"
    assert {resolve(path) for path in (tmp_path / "run", repository.path, version)} == {version}
    with pytest.raises(InputError, match="holds no model version"):
        resolve(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        resolve(tmp_path / "nothing")
