"""Running trainings in fresh processes: alone, or side by side, which gets more done."""

import multiprocessing
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest.mock import patch

from keras_copy.hardware import OP_THREADS, cores, op_threads


def train_afresh(function: Callable[..., Any], *arguments: object) -> Any:
    """With the threads that the command line gives a small model."""
    with (
        patch.dict(os.environ, {OP_THREADS: str(op_threads())}),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(function, *arguments).result()


def on_each_core(function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    """Like `map`, with one core for each call."""
    for variable in (OP_THREADS, "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, *arguments))
