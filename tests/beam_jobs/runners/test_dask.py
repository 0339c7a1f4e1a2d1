"""Both jobs on a real cluster: a scheduler and two workers, on loopback."""

import json
import os
import subprocess
import sys
import threading
import time

import psutil
import pytest
from distributed import Client

from beam_jobs.bulk.job import predict_files
from beam_jobs.prepare import Data, prepare

LOOPBACK = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def cluster(tmp_path):
    """Beam's options for the cluster, and its worker processes."""
    file = tmp_path / "scheduler.json"

    def start(program, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *options]
        with (tmp_path / "cluster.log").open("a") as log:
            return subprocess.Popen(
                [*command, f"--scheduler-file={file}"], cwd=tmp_path, stderr=log
            )

    processes = [start("scheduler", "--port=0")]
    options = ["--no-nanny", "--nthreads=1", "--memory-limit=0", "--local-directory=."]
    processes += [start("worker", *options) for _ in range(2)]
    try:
        with Client(scheduler_file=str(file), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        sockets = [c for p in processes for c in psutil.Process(p.pid).net_connections("inet")]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        yield ["--runner=DaskRunner", f"--dask_client_address={address}"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_embedded_runners_bytes_though_a_worker_is_killed(
    cluster, corpus, tmp_path, small_shards, contents, monkeypatch
):
    options, workers = cluster

    def load_model():
        (tmp_path / f"loaded-{os.getpid()}").touch()
        return lambda sources: ({"text": source[::-1]} for source in sources)

    monkeypatch.setattr("beam_jobs.bulk.job.CHUNK_ROWS", 400)
    out = tmp_path / "dask.out"
    predict_files(pattern=corpus.pattern, out=str(out), load_model=load_model, beam_options=options)
    texts = [json.loads(line)["text"] for line in out.read_text().splitlines()]
    assert list(filter(None, texts)) == [row["source"][::-1] for row in corpus.rows]
    assert any((tmp_path / f"loaded-{worker.pid}").exists() for worker in workers)

    finished, written_at_kill = threading.Event(), []

    def kill_while_shards_are_written():
        while not finished.is_set():
            if written := list(tmp_path.glob(".partial-*-dask/*/train-*")):
                workers[0].kill()
                written_at_kill.append(len(written))
                return
            time.sleep(0.01)

    killer = threading.Thread(target=kill_while_shards_are_written)
    killer.start()
    try:
        report = prepare(Data(corpus.pattern), tmp_path / "dask", beam_options=options)
    finally:
        finished.set()
        killer.join()
    assert written_at_kill[0] < report.shards
    assert contents(tmp_path / "dask") == contents(corpus.records)
