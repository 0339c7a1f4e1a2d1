"""The shape of jobs, Beam's options, worker processes and remote file systems."""

import errno
import shutil

import apache_beam as beam
import psutil
import pytest
from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.localfilesystem import LocalFileSystem

from beam_jobs.bulk import predict_files
from beam_jobs.prepare import prepare
from beam_jobs.runners.runner import Runner, check_shape, open_runner
from keras_copy.errors import InputError


class Bucket(LocalFileSystem):
    """Local files behind a scheme, which only Beam's registry can open."""

    @classmethod
    def scheme(cls):
        return "bucket"

    def _list(self, prefix):
        for file in super()._list(self._local(prefix)):
            yield FileMetadata(f"bucket://{file.path}", file.size_in_bytes)

    def _path_open(self, path, *arguments):
        return super()._path_open(self._local(path), *arguments)

    def create(self, path, *arguments):
        return super().create(self._local(path), *arguments)

    def exists(self, path):
        return super().exists(self._local(path))

    def metadata(self, path):
        return FileMetadata(path, super().size(self._local(path)))

    def rename(self, sources, targets):
        super().rename([*map(self._local, sources)], [*map(self._local, targets)])

    def delete(self, paths):
        for path in paths:
            shutil.rmtree(self._local(path))

    def _local(self, path):
        return path.removeprefix("bucket://")


def load_shouter():
    return lambda sources: ({"text": source.upper()} for source in sources)


def test_shapes_that_dask_would_cut_are_refused():
    branched, tagged = beam.Pipeline("FnApiRunner"), beam.Pipeline("FnApiRunner")
    numbers = branched | beam.Create([1])
    numbers | "A" >> beam.Map(str)
    check_shape(branched)
    numbers | "B" >> beam.Map(str)
    tagged | beam.Create([1]) | beam.Map(str).with_outputs("odd", main="even")
    for pipeline in (branched, tagged):
        with pytest.raises(ValueError, match="one end and no tags"):
            check_shape(pipeline)


def test_a_lost_task_is_noticed(tmp_path):
    with open_runner([], str(tmp_path)) as runner, pytest.raises(RuntimeError, match="2 of 3"):
        runner.run("Lose", "abc", beam.Filter(lambda task: task[1] != "b"), 3)


def test_a_full_disk_is_reported_as_such(tmp_path):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with open_runner([], str(tmp_path)) as runner, pytest.raises(OSError) as error:
        runner.run("Fail", [0], runner.map(fail), 1)
    assert error.value.errno == errno.ENOSPC
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--runer=DaskRunner", "no option --runer"),
        ("--runner=Nonsense", "Nonsense"),
        ("--runner=DaskRunner", "dask_client_address"),
        ("--direct_num_workers=many", "refuses"),
        ("stray", "stray"),
    ],
)
def test_wrong_beam_options(tmp_path, flag, cause):
    with pytest.raises(InputError, match=cause), open_runner([flag], str(tmp_path)) as runner:
        runner.run("Nothing", [0], runner.map(str), 1)


def test_worker_processes_give_the_same_bytes_and_open_no_port(
    corpus, tmp_path, small_shards, contents, monkeypatch
):
    release, workers, ports = Runner.release_cores, [], []
    before = set(psutil.Process().children())

    def inspect(self):
        workers.extend(set(psutil.Process().children()) - before)
        ports.extend(c for worker in workers for c in worker.net_connections("inet"))
        release(self)

    monkeypatch.setattr(Runner, "release_cores", inspect)
    prepare(train=corpus.pattern, out=tmp_path / "two", beam_options=["--direct_num_workers=2"])
    assert contents(tmp_path / "two") == contents(corpus.records)
    assert len(workers) >= 2 and ports == []


def test_remote_files_and_workspace(tmp_path, make_rows, write_rows):
    (tmp_path / "in").mkdir()
    (tmp_path / "work").mkdir()
    local = write_rows(tmp_path / "in/a.jsonl", make_rows(60))
    options = [f"--temp_location=bucket://{tmp_path}/work"]
    prepare(train=local, out=tmp_path / "near")
    prepare(train=f"bucket://{tmp_path}/in/*.jsonl", out=tmp_path / "far", beam_options=options)
    name = "train-00000-of-00001.tfrecord.gz"
    assert (tmp_path / "far" / name).read_bytes() == (tmp_path / "near" / name).read_bytes()
    assert list((tmp_path / "work").iterdir()) == []
    out = f"bucket://{tmp_path}/out.jsonl"
    assert predict_files(pattern=f"bucket://{tmp_path}/in", out=out, load_model=load_shouter) == 60
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 60
