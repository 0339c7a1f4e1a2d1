"""Both jobs through Beam's job service, with workers that have only S3 in common with us."""

import json
import os
import site
import subprocess
import venv
import zipfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from beam_jobs.bulk.job import predict_files
from beam_jobs.prepare import Data, prepare
from beam_jobs.runners.wheel import build_wheel


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, s3_server):
    folder = tmp_path_factory.mktemp("cluster")
    venv.create(folder / "venv", symlinks=True)
    (packages,) = folder.glob("venv/lib/python*/site-packages")
    # A plain path lends the dependencies, and does not run the hook of an editable install.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    python, script = folder / "venv/bin/python", Path(__file__).with_name("job_service.py")
    # The workers get no keys from their environment, so Beam's options must reach them.
    hidden = ("PYTHONPATH", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    with subprocess.Popen(
        [python, "-P", script], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            service, pool = process.stdout.readline().split()
            flags = [
                "--runner=PortableRunner",
                f"--job_endpoint=127.0.0.1:{service}",
                "--environment_type=EXTERNAL",
                f"--environment_config=127.0.0.1:{pool}",
                "--s3_access_key_id=dummy",
                "--s3_secret_access_key=dummy",
                "--experiments=disable_logging_submission_environment",  # runs pip for each job
            ]
            yield SimpleNamespace(flags=flags, python=python, packages=packages, pid=process.pid)
        finally:
            process.kill()


def test_prepare_gives_the_same_bytes_and_fetches_each_spill_once_a_pass(
    cluster, bucket, corpus, tmp_path, small_shards, contents
):
    for file in corpus.folder.glob("*.jsonl"):
        bucket.put(file.name, file.read_bytes())
    flags = [*cluster.flags, f"--temp_location={bucket.url}/scratch"]
    report = prepare(Data(f"{bucket.url}/*.jsonl"), tmp_path / "out", beam_options=flags)

    found = contents(tmp_path / "out")
    for name in ("dev.jsonl", "examples.jsonl", "rejects.jsonl"):  # which name each row's file
        found[name] = found[name].replace(bucket.url.encode(), bytes(corpus.folder))
    assert found == contents(corpus.records)
    assert all(key.startswith("rows-") for key in bucket.keys())  # noqa: SIM118
    on_spills = [request for request in bucket.server.requests if "/spill-" in request.key]
    written = sum(request.received for request in on_spills)
    fetched = sum(request.sent for request in on_spills if request.method == "GET")
    assert report.shards >= 8 and written > 100_000
    # Passes check the rows, count the words and write the records. One shard is also a sample,
    # and is kept as the examples.
    assert 3 * written <= fetched < (3 + 3 / report.shards) * written


def test_bulk_brings_the_package_and_the_model_to_the_workers(cluster, bucket, tmp_path):
    def load_model(path):
        import beam_jobs

        sockets = psutil.Process().net_connections("inet")
        facts = {
            "package": beam_jobs.__file__,
            "model": str(path),
            "addresses": sorted({socket.laddr.ip.removeprefix("::ffff:") for socket in sockets}),
        }
        mark = (path / "variables/mark").read_text()
        return lambda sources: ({"text": source + mark, **facts} for source in sources)

    (tmp_path / "model/variables").mkdir(parents=True)
    (tmp_path / "model/variables/mark").write_text("!")
    bucket.put("in.txt", "one\n二\n".encode())
    predict_files(
        pattern=f"{bucket.url}/in.txt",
        out=f"{bucket.url}/out.jsonl",
        load_model=load_model,
        model=tmp_path / "model",
        beam_options=[*cluster.flags, f"--temp_location={bucket.url}/scratch"],
    )
    first, second = map(json.loads, bucket.get("out.jsonl").splitlines())
    assert (first["text"], second["text"]) == ("one!", "二!")
    assert first["package"] == str(cluster.packages / "beam_jobs/__init__.py")
    assert not Path(first["model"]).is_relative_to(tmp_path)
    assert first["addresses"] == ["127.0.0.1"]

    # The workers' copy is an installed one, and packs the same wheel as a checkout does.
    script = "import pathlib, beam_jobs.runners.wheel as w; print(w.build_wheel(pathlib.Path()))"
    name = subprocess.check_output([cluster.python, "-I", "-c", script], cwd=tmp_path, text=True)
    wheels = [tmp_path / name.strip(), build_wheel(tmp_path / "model")]
    installed, ours = ({f.filename: f.CRC for f in zipfile.ZipFile(w).filelist} for w in wheels)
    assert installed == ours and "pipeline/config/presets/tiny.yaml" in ours
