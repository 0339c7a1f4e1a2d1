"""Examples of solved point sets, and their TFRecords. Position i is the word `FIRST_POINT + i`."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_copy.ops.tensors import Inputs, Tensor
from keras_copy.storage.files import PathLike
from keras_copy.tasks.points.point_settings import PointSettings, PointTaskName
from keras_copy.text.vocabulary.ids import END, SPECIAL_WORDS

FIRST_POINT = len(SPECIAL_WORDS)


def target_positions(
    task: PointTaskName, points: np.ndarray, indices: Sequence[int], settings: PointSettings
) -> np.ndarray:
    """The positions that a model learns to write for a solution, whose `indices` count from 1.

    A hull comes back to its start. A tour does not, since it has no choice.
    """
    positions = np.array(indices) - 1
    plane = (points - points.mean(0)) @ np.array([1, 1j])
    reorder = settings.order == "outside-in"
    if task == "delaunay":
        return _fans(plane, positions.reshape(-1, 3)).ravel() if reorder else positions
    cycle = positions[:-1] if positions[0] == positions[-1] else positions
    if reorder:
        cycle = _from_outermost(plane, cycle[None])[0]
    return np.append(cycle, cycle[0]) if task == "hull" else cycle


def encode_record(points: np.ndarray, positions: np.ndarray) -> bytes:
    """A serialised `tf.train.Example`."""
    example = tf.train.Example()
    example.features.feature["points"].float_list.value.extend(points.ravel().tolist())
    example.features.feature["positions"].int64_list.value.extend(positions.tolist())
    return example.SerializeToString(deterministic=True)


def read_point_records(files: Sequence[PathLike]) -> tf.data.Dataset:
    """Stream the examples of `*.tfrecord` shards, for `keras_copy.train`."""
    schema = {
        "points": tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True),
        "positions": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
    }

    def parse(record: Tensor) -> Inputs:
        return make_example(**tf.io.parse_single_example(record, schema))

    return tf.data.TFRecordDataset(sorted(map(str, files))).map(parse)


def make_example(points: Tensor, positions: Tensor) -> Inputs:
    """One example, from `points` [count, 2] and its `target_positions`."""
    return {
        "source_points": tf.cast(points, tf.float32),
        "source_words": FIRST_POINT + tf.range(tf.shape(points)[0]),
        "target_words": tf.concat([FIRST_POINT + tf.cast(positions, tf.int32), [END]], 0),
    }


def _from_outermost(plane: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """Each row of `cycles` anticlockwise, from its point farthest from the centre."""
    corners, steps = plane[cycles], np.arange(cycles.shape[1])
    area = (corners[:, steps - 1].conj() * corners).imag.sum(1, keepdims=True)
    start = np.abs(corners).argmax(1, keepdims=True)
    order = (start + np.where(area < 0, -steps, steps)) % len(steps)
    return np.take_along_axis(cycles, order, 1)


def _fans(plane: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """For each point from the outermost inwards, the triangles still left around it, in turn."""
    triangles = _from_outermost(plane, triangles)
    apex, second = plane[triangles[:, 0]], plane[triangles[:, 1]]
    return triangles[np.lexsort((np.angle((apex - second) * apex.conj()), -np.abs(apex)))]
