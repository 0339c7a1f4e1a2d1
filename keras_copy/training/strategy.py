"""The strategy that `train.distribute` names, and this process's role in it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keras_copy.errors import InputError
from keras_copy.settings import TrainSettings

_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


def is_chief(settings: TrainSettings) -> bool:
    """Whether this process is the one that writes. It imports no TensorFlow."""
    if settings.distribute != "multi-worker":
        return True
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        cluster, role = config["cluster"], (config["task"]["type"], int(config["task"]["index"]))
        cluster[role[0]][role[1]]
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"train.distribute=multi-worker needs the variable TF_CONFIG, such as '{_EXAMPLE}'."
        ) from None
    return role == ("chief" if "chief" in cluster else "worker", 0)


@contextmanager
def strategy_scope(settings: TrainSettings) -> Iterator[None]:
    """Models that are built within it train under the strategy."""
    if settings.distribute == "none":
        yield
        return
    import tensorflow as tf

    try:
        with _strategy(settings).scope():
            yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        raise InputError(
            f"A worker is gone ({error.message.splitlines()[0][:200]}). Start all workers again, "
            "and they go on from the last checkpoint."
        ) from None


def _strategy(settings: TrainSettings) -> Any:
    import tensorflow as tf

    if settings.distribute == "mirrored":
        return tf.distribute.MirroredStrategy()
    is_chief(settings)
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError:
        raise InputError(
            "Workers must join before TensorFlow does anything else. Run `keras-copy prepare` "
            "first, then `keras-copy train` on every worker."
        ) from None
