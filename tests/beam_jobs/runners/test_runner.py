"""The shape of jobs, a full disk, worker processes and Beam's file systems."""

import errno
import resource
import shutil

import apache_beam as beam
import psutil
import pytest
from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.localfilesystem import LocalFileSystem
from apache_beam.options.pipeline_options import HadoopFileSystemOptions

from beam_jobs.bulk.job import predict_files
from beam_jobs.prepare import Data, prepare
from beam_jobs.runners.options import use_options
from beam_jobs.runners.processes import start_pool
from beam_jobs.runners.runner import Runner, check_shape, open_runner
from beam_jobs.runners.workspace import Workspace


class Bucket(LocalFileSystem):
    """Local files behind a scheme, which only Beam's registry can open, and only for one user."""

    def __init__(self, pipeline_options):
        super().__init__(pipeline_options)
        assert pipeline_options.view_as(HadoopFileSystemOptions).hdfs_user == "ann"

    @classmethod
    def scheme(cls):
        return "bucket"

    def _list(self, prefix):
        for file in super()._list(self._local(prefix)):
            yield FileMetadata(f"bucket://{file.path}", file.size_in_bytes)

    def _path_open(self, path, *arguments):
        return super()._path_open(self._local(path), *arguments)

    def create(self, path, **options):
        return super().create(self._local(path), **options)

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
    with (
        open_runner(use_options([]), str(tmp_path)) as runner,
        pytest.raises(RuntimeError, match="2 of 3"),
    ):
        runner.run("Lose", "abc", beam.Filter(lambda task: task[1] != "b"), 3)


def test_a_full_disk_is_reported_as_such_and_nothing_else_is_said(tmp_path, caplog):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(workspace):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            workspace.write("large", bytes(2000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with open_runner(use_options([]), str(tmp_path)) as runner, pytest.raises(OSError) as error:
        runner.run("Fill", [runner.workspace], runner.map(fill), 1)
    assert error.value.errno == errno.EFBIG
    assert list(tmp_path.iterdir()) == [] and caplog.text == ""


def test_worker_processes_give_the_same_bytes_and_open_no_port(
    corpus, tmp_path, small_shards, contents, monkeypatch
):
    release, asked, workers, ports = Runner.release_cores, [], [], []
    before = set(psutil.Process().children())

    def inspect(self):
        workers.extend(set(psutil.Process().children()) - before)
        ports.extend(c for worker in workers for c in worker.net_connections("inet"))
        release(self)

    def start_one(processes):
        asked.append(processes)
        return start_pool(1)  # Each process costs an import of TensorFlow.

    monkeypatch.setattr(Runner, "release_cores", inspect)
    monkeypatch.setattr("beam_jobs.runners.runner.start_pool", start_one)
    prepare(Data(corpus.pattern), tmp_path / "two", beam_options=["--direct_num_workers=2"])
    assert contents(tmp_path / "two") == contents(corpus.records)
    assert asked == [2] and workers and ports == []


def test_beams_file_systems_get_the_options_and_hold_input_scratch_and_output(
    tmp_path, make_rows, write_rows
):
    (tmp_path / "in").mkdir()
    (tmp_path / "work").mkdir()
    write_rows(tmp_path / "in/a.jsonl", make_rows(60))
    count = predict_files(
        pattern=f"bucket://{tmp_path}/in",
        out=f"bucket://{tmp_path}/out.jsonl",
        load_model=load_shouter,
        beam_options=[f"--temp_location=bucket://{tmp_path}/work", "--hdfs_user=ann"],
    )
    assert count == len((tmp_path / "out.jsonl").read_text().splitlines()) == 60
    assert list((tmp_path / "work").iterdir()) == []
    workspace = Workspace(f"bucket://{tmp_path}/work")
    assert workspace.load_parts(workspace.save_parts("parts", "abcd"), 1, 3) == ["b", "c"]
