"""Training on several devices or machines, with the results of one."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_copy.models.objective import summed
from keras_copy.ops.tensors import Inputs, Tensor


class Replicas:
    """This process's part in a strategy, which may be the default one of a single device."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self._strategy = strategy
        self._count = strategy.num_replicas_in_sync
        self._workers = self._count // len(strategy.extended.worker_devices) if self.many else 1
        self.is_chief: bool = self._workers == 1 or strategy.extended.should_checkpoint
        self._broadcast = tf.function(self._chiefs, autograph=False)

    @property
    def many(self) -> bool:
        return self._count > 1

    def shard(self, batches: tf.data.Dataset) -> Any:
        """Give each replica its own rows of every batch. All workers must hold the same batches."""
        if not self.many:
            return batches

        def own(context: tf.distribute.InputContext) -> tf.data.Dataset:
            local = self._count // context.num_input_pipelines
            first = context.input_pipeline_id * local
            shares = batches.flat_map(_dealer(self._count, slice(first, first + local)))
            return shares.apply(tf.data.experimental.assert_cardinality(batches.cardinality()))

        return self._strategy.distribute_datasets_from_function(own)

    def agree(self, value: float) -> float:
        """The chief's `value`. Every worker must call this at the same point."""
        if self._workers == 1:
            return value
        return float(self._broadcast(tf.constant(value * self.is_chief, tf.float64)))

    def _chiefs(self, value: Tensor) -> Tensor:
        def on_replica() -> Tensor:
            first = tf.equal(tf.distribute.get_replica_context().replica_id_in_sync_group, 0)
            return summed(value * tf.cast(first, value.dtype))

        return self._strategy.experimental_local_results(self._strategy.run(on_replica))[0]


def _dealer(count: int, wanted: slice) -> Callable[[Inputs], tf.data.Dataset]:
    """Cuts a batch into `count` equal shares. Rows of padding, which weigh nothing, fill them."""

    def share(values: Tensor) -> Tensor:
        rows = tf.shape(values)[0]
        padded = tf.pad(values, [[0, -rows % count]] + [[0, 0]] * (values.shape.rank - 1))
        return tf.stack(tf.split(padded, count)[wanted])

    return lambda batch: tf.data.Dataset.from_tensor_slices(tf.nest.map_structure(share, batch))
