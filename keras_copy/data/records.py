"""The record schema: pairs to `tf.train.Example`s, and back to `tf.data` examples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import tensorflow as tf

from keras_copy.data.features import (
    SHAPES,
    SOURCE_FEATURES,
    TARGET_FEATURES,
    SourceReader,
    feature_names,
)
from keras_copy.data.spelling_out import ExactLabeller
from keras_copy.errors import InputError
from keras_copy.settings import TextSettings
from keras_copy.storage.files import PathLike, check_version
from keras_copy.text.tokens.characters import fold
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.tokens.words import (
    Dictionary,
    FoldedDictionary,
    Pair,
    Words,
    as_read,
    in_batches,
    size,
    to_strings,
    unpadded,
)
from keras_copy.text.vocabulary.ids import BYTE_IDS, END, UNK
from keras_copy.text.vocabulary.vocabulary import Vocabulary

FORMAT_VERSION = 2


@dataclass
class EncodedPairs:
    """Lists with one item for each pair, and totals over the pairs that were kept."""

    records: list[bytes | None] = field(default_factory=list)
    reasons: list[str | None] = field(default_factory=list)
    """Why a pair has no record."""
    source_lengths: list[int] = field(default_factory=list)
    target_lengths: list[int] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    unwritable: dict[int, tuple[str, str]] = field(default_factory=dict)
    """By index, why the model could never write a pair's target, and where in it."""

    @property
    def taught(self) -> list[bytes]:
        """The records to train on."""
        return [x for index, x in enumerate(self.records) if x and index not in self.unwritable]


class PairEncoder:
    """Turns pairs into records, with the same ops that number a request in an export."""

    def __init__(
        self, vocabulary: Vocabulary, text: TextSettings, dictionary: Dictionary | None = None
    ) -> None:
        self._vocabulary, self._text = vocabulary, text
        self.features = feature_names(vocabulary, text)
        self._labels = [name for name in self.features if name.startswith("target_")]
        self._reader = SourceReader(vocabulary, text)
        target = Tokenizer.for_target(text, vocabulary.pieces, vocabulary.lossless)
        self._tokenizers = self._reader.tokenizer, target
        self._labeller = ExactLabeller(vocabulary) if vocabulary.lossless else None
        self._dictionary = FoldedDictionary.of(dictionary, self._tokenizers[0])
        strings = tf.TensorSpec([None], tf.string)
        self._number = tf.function(self._graph, input_signature=[strings] * 2, autograph=False)

    def encode(self, pairs: Sequence[Pair]) -> EncodedPairs:
        encoded = EncodedPairs()
        pairs = [(a, b) for a, b in (as_read(pair, self._tokenizers[0]) for pair in pairs)]
        order = sorted(range(len(pairs)), key=lambda index: size(pairs[index]))
        for batch in in_batches([pairs[index] for index in order]):
            tensors = self._number(*map(to_strings, zip(*batch, strict=True)))
            sides = [rows_of({name: x.numpy() for name, x in side.items()}) for side in tensors]
            for pair, source, target in zip(batch, *sides, strict=True):
                self._add(encoded, pair, source, target)
        places = np.argsort(order).tolist()
        for name in ("records", "reasons", "source_lengths", "target_lengths"):
            values = getattr(encoded, name)
            values[:] = [values[place] for place in places]
        encoded.unwritable = dict(sorted((order[i], x) for i, x in encoded.unwritable.items()))
        return encoded

    def _graph(self, sources: tf.Tensor, targets: tf.Tensor) -> list[dict[str, tf.Tensor]]:
        source, target = (
            tokenize(decode_text(strings, tokenizer), tokenizer)
            for strings, tokenizer in zip((sources, targets), self._tokenizers, strict=True)
        )
        lexicon = self._reader.lexicon
        ids = lexicon.number_source(source)
        return [
            features
            | ({"continues": tokens.continues} if self._tokenizers[0].cuts_words else {})
            | {
                "begin": tokens.text.in_input(tokens.begin),
                "end": tokens.text.in_input(tokens.end),
                "count": tf.math.count_nonzero(tokens.end, 1),
                "truncated": tokens.truncated,
            }
            for tokens, features in [
                (source, self._reader.features(source, ids)),
                (target, lexicon.target_features(target, ids)),
            ]
        ]

    def _add(self, encoded: EncodedPairs, pair: Pair, source: dict, target: dict) -> None:
        encoded.source_lengths.append(source["count"])
        encoded.target_lengths.append(target["count"])
        if not source["count"] or not target["count"]:
            encoded.records.append(None)
            encoded.reasons.append("empty target" if source["count"] else "empty source")
            return
        source_tokens, target_tokens = (
            Words(text, side["begin"], side["end"], side.get("continues", ()))
            for text, side in zip(pair, (source, target), strict=True)
        )
        source_words, target_words = source["source_words"], target["target_words"]
        if self._dictionary:
            self._point(source_tokens, target_tokens, source_words, target_words)
        for index in target_tokens.private():
            if target_words[index] not in source_words:
                target_words[index] = UNK
        self._count(encoded.counts, source, target)
        if self._labeller:
            self._spell_out(encoded.counts, source, target, source_tokens, target_tokens)
            encoded.target_lengths[-1] = len(target["target_words"])
        encoded.counts["targets_truncated"] += target["truncated"]
        if target["truncated"] and self._vocabulary.targets.are_exact:
            where = f"text.max_target_tokens is {self._tokenizers[1].tokens}"
            encoded.unwritable[len(encoded.records)] = "is too long", where
        if not target["truncated"]:
            for name in self._labels:
                target[name].append(END if name == "target_words" else 0)
        encoded.records.append(self._serialize(source | target, source_tokens))
        encoded.reasons.append(None)

    def _point(
        self, source: Words, target: Words, source_words: list[int], target_words: list[int]
    ) -> None:
        """Label words off the shortlist with a source word spelled alike, or else a translation."""
        tokens = source.folded()
        pointers: dict[str, int] = {}
        for token, word in zip(tokens, source_words, strict=True):
            pointers.setdefault(token, word)
        for token, word in zip(tokens, source_words, strict=True):
            for translation in self._dictionary.get(token, ()):
                pointers.setdefault(fold(translation), word)
        for index, token in enumerate(target.folded()):
            word = target_words[index]
            if not UNK < word < self._vocabulary.generable and word not in source_words:
                target_words[index] = pointers.get(token, word)

    def _count(self, counts: Counter[str], source: dict, target: dict) -> None:
        words, in_source = target["target_words"], set(source["source_words"])
        uncopied = [word for word in words if word not in in_source]
        target_oov = sum(not UNK < word < self._vocabulary.generable for word in words)
        counts["source_tokens"] += source["count"]
        counts["target_tokens"] += target["count"]
        counts["source_oov"] += source["source_ids"].count(UNK)
        counts["target_oov"] += target_oov
        counts["target_copyable"] += len(words) - len(uncopied)
        counts["sources_truncated"] += source["truncated"]
        counts["rows_reachable_copy"] += not uncopied
        counts["rows_reachable_generate"] += not target_oov
        counts["rows_reachable_both"] += all(UNK < w < self._vocabulary.needed for w in uncopied)

    def _spell_out(self, counts: Counter[str], source: dict, target: dict, *texts: Words) -> None:
        """Make the labels write the target exactly. Its bytes count towards its limit."""
        assert self._labeller
        self._labeller.relabel(source, target, *texts)
        most = self._tokenizers[1].tokens
        target["truncated"] |= len(target["target_words"]) > most
        target |= {name: target[name][:most] for name in self._labels}
        words = target["target_words"]
        counts["rows_exact"] += UNK not in words and not target["truncated"]
        counts["target_steps"] += len(words)
        counts["target_bytes"] += sum(word in BYTE_IDS for word in words)

    def _serialize(self, values: dict, source: Words) -> bytes:
        example, words = example_of(values, self.features), values["source_words"]
        unknown = example.features.feature["oov_words"].bytes_list.value
        for first in map(words.index, range(len(self._vocabulary), max(words) + 1)):
            token = fold(source.text[source.begin[first] : source.end[first]])
            unknown.append(self._vocabulary.translations.get(token, token).encode(errors="replace"))
        return example.SerializeToString(deterministic=True)


def example_of(values: dict, names: Sequence[str]) -> tf.train.Example:
    """With those of the `values`, which are lists or arrays of integers."""
    example = tf.train.Example()
    features = example.features.feature
    features["format_version"].int64_list.value.append(FORMAT_VERSION)
    for name in names:
        is_flat = isinstance(values[name], list) and name not in SHAPES
        flat = values[name] if is_flat else np.ravel(values[name]).tolist()
        features[name].int64_list.value.extend(flat)
    return example


def parse_record(
    record: tf.Tensor, features: Sequence[str] = SOURCE_FEATURES + TARGET_FEATURES
) -> dict[str, tf.Tensor]:
    """One example's int32 features, each [tokens, ...]."""
    schema = {
        name: tf.io.FixedLenSequenceFeature(SHAPES.get(name, ()), tf.int64, True)
        for name in features
    }
    parsed = tf.io.parse_single_example(record, schema)
    return {name: tf.cast(values, tf.int32) for name, values in parsed.items()}


def read_records(files: Sequence[PathLike]) -> tf.data.Dataset:
    """Stream the examples of `*.tfrecord` or `*.tfrecord.gz` shards, in order of name."""
    names = sorted(map(str, files))
    if not names:
        raise InputError("There are no record files to read. Run the prepare stage first.")
    records = tf.data.TFRecordDataset(names, "GZIP" if names[0].endswith(".gz") else "")
    features = SOURCE_FEATURES + TARGET_FEATURES
    for record in records.take(1).as_numpy_iterator():
        first = tf.train.Example.FromString(record).features.feature
        versions = first["format_version"].int64_list.value
        check_version(next(iter(versions), None), FORMAT_VERSION, names[0])
        features = tuple(sorted(first.keys() - {"format_version", "oov_words"}))
    return records.map(partial(parse_record, features=features))


def rows_of(arrays: dict[str, np.ndarray]) -> list[dict]:
    """Unpadded Python values for each row of a batch."""
    columns = {name: array.tolist() for name, array in arrays.items() if array.ndim == 1}
    for name, array in arrays.items():
        if array.ndim > 1:
            own = name == "subword_ids"
            columns[name] = unpadded(array, np.count_nonzero(array, 1) if own else arrays["count"])
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
