"""From files of solved point sets to shuffled records, and to the rows that evaluate scores."""

import hashlib
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from beam_jobs.prepare.stored_rows import write_split
from beam_jobs.readers import Row
from keras_copy.data.splits import split_off_dev
from keras_copy.errors import InputError
from keras_copy.storage.files import atomic_directory, read_json, write_json
from keras_copy.tasks.points.point_settings import PointTaskName
from pipeline.config import RunConfig
from pipeline.tasks.points.files import (
    Instance,
    check_size,
    format_indices,
    format_points,
    read_instances,
)
from pipeline.tasks.points.scores import solution

FORMAT_VERSION = 1
_REPORT = "report.json"


def prepare(config: RunConfig, out: Path) -> None:
    """Write the folder `out`. The training sets are shuffled in memory."""
    data, task = config.data, config.task
    splits = {
        name: list(_read(task, pattern))
        for name, pattern in (("train", data.train), ("dev", data.dev), ("test", data.test))
        if pattern
    }
    if "dev" not in splits:
        splits["train"], splits["dev"] = split_off_dev(splits["train"], _hash)
    if not splits["dev"]:
        raise InputError(f"{data.train} has too few sets to split. Give more, or --dev.")
    random.Random(data.seed).shuffle(splits["train"])
    for name in splits.keys() - {"train"}:
        for instance in splits[name]:
            check_size(instance, config.export.max_points)
    with atomic_directory(out) as folder:
        report = {}
        for name, instances in splits.items():
            if name != "test":
                _write_records(folder / f"{name}-00000-of-00001.tfrecord", instances, config)
            if name != "train":
                write_split(folder, name, map(_row, instances))
            sizes = [len(instance.points) for instance in instances]
            report[name] = {"sets": len(sizes), "fewest": min(sizes), "most": max(sizes)}
        write_json(folder / _REPORT, {"splits": report}, FORMAT_VERSION)


def read_report(records: Path) -> dict[str, dict[str, int]]:
    """For each split, its number of "sets" and their "fewest" and "most" points."""
    return read_json(records / _REPORT, FORMAT_VERSION)["splits"]


def _read(task: str, pattern: str) -> Iterator[Instance]:
    instance = None
    for instance in read_instances(pattern):
        solution(task, instance)
        yield instance
    if instance is None:
        raise InputError(f"{pattern} has no point sets. Make some with `keras-copy generate`.")


def _hash(instance: Instance) -> int:
    return int.from_bytes(hashlib.sha256(instance.points.tobytes()).digest()[:8])


def _write_records(path: Path, instances: Iterable[Instance], config: RunConfig) -> None:
    import tensorflow as tf

    from keras_copy.tasks.points.examples import encode_record, target_positions

    task = cast(PointTaskName, config.task)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for instance in instances:
            indices = instance.indices or ()
            positions = target_positions(task, instance.points, indices, config.points)
            writer.write(encode_record(instance.points, positions))


def _row(instance: Instance) -> Row:
    target = format_indices(instance.indices or ())
    return Row(format_points(instance.points), (target,), None, instance.origin, 0)
