"""From a list of pairs to a trained model, in memory."""

import random
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.data.pairs import checked_pairs
from keras_copy.data.records import EncodedPairs, parse_record
from keras_copy.data.shards import Counting, Pair, Result
from keras_copy.data.splits import source_hash, source_key, split_off_dev
from keras_copy.errors import InputError
from keras_copy.pretrained.piece_table import split_vectors
from keras_copy.recipe.preparing import Recipe, Steps, prepare
from keras_copy.recipe.training import Beginning, train_model
from keras_copy.settings import (
    DecodeSettings,
    ModelSettings,
    TextSettings,
    TrainSettings,
    VocabularySettings,
)
from keras_copy.storage.files import PathLike
from keras_copy.tasks.calibrating import calibrate
from keras_copy.tasks.text_base import TextBase
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.tokens.piece_lists import read_pieces
from keras_copy.text.tokens.words import Dictionary
from keras_copy.training.curriculum import Curriculum


def fit(
    pairs: Sequence[Pair],
    dev: Sequence[Pair] | None = None,
    *,
    text: TextSettings | None = None,
    vocabulary: VocabularySettings | None = None,
    model: ModelSettings | None = None,
    train: TrainSettings | None = None,
    dictionary: Dictionary | None = None,
    wordpieces: PathLike | None = None,
    vectors: PathLike | None = "auto",
    directory: PathLike | None = None,
    quiet: bool = False,
    schema: Any = None,
    augment: bool = True,
) -> TextBase:
    """Build a vocabulary and a model from (source, target) pairs, train it and calibrate it.

    Without `dev` pairs whose sources are new, those that `keras-copy run` would hold out are the
    dev set. `directory`
    gets checkpoints and TensorBoard logs. `dictionary` maps source words to their translations.
    `wordpieces` and `vectors` are as in the config's section `data`.

    `schema` is a JSON Schema or a list of tools, to which the model's outputs are then held. Pairs
    that break it are left out. By default one is inferred from JSON targets; "none" turns that off.
    With `augment`, a model of few pairs also trains on pairs that are made from them.
    """
    train = train or TrainSettings()
    table, file = split_vectors(vectors)
    recipe = Recipe(
        text or TextSettings(),
        vocabulary or VocabularySettings(),
        model or ModelSettings(),
        DecodeSettings.model_construct(schema=schema),  # The task reads it, and names its faults.
        seed=train.seed,
        augment=augment,
        dictionary=dictionary,
        pieces=read_pieces(wordpieces) if wordpieces else (),
        vectors=table,
        train=train,
    )
    recipe.task().check(recipe.model)
    pairs = _writable(checked_pairs(pairs, "pairs"), recipe.task())
    dev = dev and _unseen(checked_pairs(dev, "dev"), pairs)
    pairs, dev = (pairs, dev) if dev else _hold_out(pairs)
    data = InMemory(random.Random(train.seed).sample(pairs, len(pairs)), dev)
    words = prepare(recipe, data, data)
    plan = Curriculum(
        data.examples, {k: len(x) for k, x in data.examples.items()}, data.tokens, train
    )
    options = {
        "directory": directory,
        "quiet": quiet,
        "samples": [] if quiet else [x for x, _ in dev[:3]],
    }
    settled = recipe.task(words.targets).settled(recipe.model)
    built, _ = train_model(
        words, recipe.text, settled, Beginning(vectors=file), plan, data.judged, **options
    )
    calibrate(built, [] if dev == pairs else dev)
    return built


class InMemory:
    """`Shards` of one shard, and the `Records` of it."""

    judged: tf.data.Dataset
    tokens: float
    """In a pair, at the median."""

    def __init__(self, pairs: list[Pair], dev: Sequence[Pair]) -> None:
        self._pairs, self._dev, self.rows = pairs, dev, len(pairs)
        self.examples: dict[str, tf.data.Dataset] = {}

    def sample(self) -> list[Pair]:
        return self._pairs

    def map(self, step: str, function: Callable[[list[Pair]], Result]) -> Iterable[Result]:
        return [function(self._pairs)]

    def count(self, step: str, counting: Counting, with_extras: bool) -> Any:
        return counting.choose([counting.shrink(counting.tally(self._pairs, ()))])

    def tell(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)

    def write(self, steps: Steps) -> tuple[int, float]:
        pairs = steps.task.as_trained(self._pairs)
        encoded, dev = (
            self._encode(pairs, steps),
            self._encode(steps.task.as_trained(self._dev), steps),
        )
        self.examples["train"] = _dataset(steps.training_records(pairs, encoded), steps)
        self.judged = _dataset(dev.records, steps)
        self.tokens = float(
            np.median(np.add(encoded.source_lengths, encoded.target_lengths).tolist() or [0])
        )
        cut_sources = encoded.counts["sources_truncated"] / max(len(pairs), 1)
        return max(encoded.target_lengths, default=0), cut_sources

    def add(self, kind: str, pairs: Sequence[Pair], steps: Steps) -> None:
        if pairs:
            encoded = steps.encoder.encode(steps.task.as_trained(pairs))
            self.examples[kind] = _dataset(encoded.taught, steps)

    def _encode(self, pairs: Sequence[Pair], steps: Steps) -> EncodedPairs:
        encoded = steps.encoder.encode(pairs)
        for reason, count in Counter(filter(None, encoded.reasons)).items():
            self.tell(f"Left out {count} of {len(pairs)} pairs: {reason}.")
        for reason, count in Counter(x for x, _ in encoded.unwritable.values()).items():
            self.tell(f"The model cannot write {count} of {len(pairs)} targets: each {reason}.")
        return encoded


def _dataset(records: Iterable[bytes | None], steps: Steps) -> tf.data.Dataset:
    kept = tf.data.Dataset.from_tensor_slices(tf.constant([*filter(None, records)], tf.string))
    return kept.map(partial(parse_record, features=steps.encoder.features))


def _writable(pairs: list[Pair], task: TextTask) -> list[Pair]:
    problems = {i: found for i, pair in enumerate(pairs) if (found := task.problem(pair))}
    if problems:
        first, (reason, details) = min(problems.items())
        cause = f"{reason}, first in pairs[{first}] ({details})"
        if len(problems) == len(pairs):
            raise InputError(f"Every {cause}. Mend the targets or the schema.")
        warnings.warn(f"Left out {len(problems)} of {len(pairs)} pairs: {cause}.", stacklevel=3)
    return [pair for index, pair in enumerate(pairs) if index not in problems]


def _hold_out(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    blank = [pair for pair in pairs if not all(map(str.strip, pair))]  # Encoding tells of them.
    usable = [pair for pair in pairs if all(map(str.strip, pair))]
    train, dev = split_off_dev(usable, lambda pair: source_hash(pair[0]))
    keys = {source_key(source) for source, _ in dev}
    twins = [pair for pair in train if source_key(pair[0]) in keys]
    train = [pair for pair in train if source_key(pair[0]) not in keys]
    if train and dev:
        return train + blank, dev + twins
    if usable:
        warnings.warn("Too few different sources to hold any out. Give dev.", stacklevel=3)
    return pairs, pairs


def _unseen(dev: list[Pair], pairs: list[Pair]) -> list[Pair]:
    trained_on = {source_key(source) for source, _ in pairs}
    unseen = [pair for pair in dev if source_key(pair[0]) not in trained_on]
    if count := len(dev) - len(unseen):
        warnings.warn(
            f"Left out {count} of {len(dev)} dev pairs: they are trained on.", stacklevel=3
        )
    return unseen
