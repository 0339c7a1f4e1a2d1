"""Running trainings side by side, on one core each, which gets more done than one on all cores."""

import multiprocessing
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any


def on_each_core(function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    """Like `map`, in fresh processes."""
    for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, *arguments))
