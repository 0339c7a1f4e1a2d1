"""Worker processes for the embedded runner.

Beam's own multi-process mode opens unauthenticated ports on every interface. These workers talk
over pipes, and do not import Beam.
"""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

_BYTES_A_PROCESS = 1536 << 20


def usable_cores() -> int:
    """The cores that this process may use, or fewer if memory would not hold a worker each."""
    from joblib import cpu_count

    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(cpu_count(), memory // _BYTES_A_PROCESS))


def start_pool(processes: int) -> Executor:
    # Unlike the standard library's, this pool does not import the caller's main script again.
    from joblib.externals.loky import ProcessPoolExecutor

    threads = ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS")
    environment = dict.fromkeys(threads, "1") | {"CUDA_VISIBLE_DEVICES": ""}
    return ProcessPoolExecutor(
        processes, initializer=_follow, initargs=(os.getpid(),), env=environment
    )


def run_task(function: Callable[[Any], Any], value: Any) -> Any:
    """Tasks make millions of objects but few cycles, so collection waits until they end."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return function(value)
    finally:
        if collecting:
            gc.enable()


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
