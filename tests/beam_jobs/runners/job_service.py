"""Beam's portable job service and a pool of workers, all on loopback. Prints their ports.

Like Beam's container, a worker installs the packages that the job has staged before it starts.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import invalidate_caches, util
from pathlib import Path

import grpc
from apache_beam.portability.api import beam_fn_api_pb2_grpc
from apache_beam.runners.portability.fn_api_runner.worker_handlers import ExternalWorkerHandler
from apache_beam.runners.portability.local_job_service import LocalJobServicer
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

STAGING = Path("staged").absolute()
make_server = grpc.server


def loopback_server(*arguments, **options):
    """Beam binds every interface, and has no option against it."""
    server = make_server(*arguments, **options)
    add_port = server.add_insecure_port
    server.add_insecure_port = lambda address: add_port(f"127.0.0.1:{address.rpartition(':')[2]}")
    return server


class InstallingPool(BeamFnExternalWorkerPoolServicer):
    def StartWorker(self, request, context):
        if not util.find_spec("beam_jobs"):
            for listing in STAGING.rglob("*extra_packages.txt"):
                for name in listing.read_text().split():
                    [staged] = listing.parent.glob(f"*{name}")
                    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index"]
                    flags = ["--ignore-installed", "--no-compile", "--disable-pip-version-check"]
                    subprocess.run([*pip, *flags, staged.rename(name)], check=True, stdout=2)
            invalidate_caches()
        return super().StartWorker(request, context)


grpc.server = loopback_server
ExternalWorkerHandler.host_from_worker = lambda self: "127.0.0.1"
LocalJobServicer.get_service_address = lambda self: "127.0.0.1"
assert not util.find_spec("beam_jobs")
pool = grpc.server(ThreadPoolExecutor())
beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(InstallingPool(), pool)
pool_port = pool.add_insecure_port("127.0.0.1:0")
pool.start()
service = LocalJobServicer(str(STAGING))
print(service.start_grpc_server(), pool_port, flush=True)
pool.wait_for_termination()
