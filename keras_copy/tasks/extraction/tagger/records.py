"""A tagger's records."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_copy.data.features import pretrained_features
from keras_copy.data.records import EncodedPairs, example_of, rows_of
from keras_copy.data.shards import Pair
from keras_copy.settings import TextSettings
from keras_copy.tasks.extraction.tagger.alignment import Aligner
from keras_copy.tasks.extraction.tagger.features import TagReader
from keras_copy.tasks.extraction.tagger.frame import Unwritable
from keras_copy.tasks.extraction.tagger.places import Places
from keras_copy.text.tokens.tokenizer import decode_text, tokenize
from keras_copy.text.tokens.words import Words, as_read, in_batches, to_strings
from keras_copy.text.vocabulary.ids import UNK
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_LABELS = ("source_tags", "source_owners", "target_kinds", "target_alignments", "target_options")


def feature_names(vocabulary: Vocabulary) -> tuple[str, ...]:
    return ("source_words", "source_looks", *pretrained_features(vocabulary), *_LABELS)


class TagEncoder:
    """As `PairEncoder`. A pair that the tagger cannot write gets a record with no alignment, which
    counts as wrong on dev and teaches nothing."""

    def __init__(self, vocabulary: Vocabulary, text: TextSettings) -> None:
        assert vocabulary.targets.schema
        self.features, self._reader = feature_names(vocabulary), TagReader(vocabulary, text)
        self._aligner = Aligner(self._reader.layout, vocabulary.targets.schema)
        strings = tf.TensorSpec([None], tf.string)
        self._read = tf.function(self._graph, input_signature=[strings], autograph=False)

    def encode(self, pairs: Sequence[Pair]) -> EncodedPairs:
        sources = as_read([source for source, _ in pairs], self._reader.tokenizer)
        rows: dict[str, dict] = {}
        for batch in in_batches([(source, "") for source in sorted(set(sources), key=len)]):
            texts = [source for source, _ in batch]
            found = {name: x.numpy() for name, x in self._read(to_strings(texts)).items()}
            rows.update(zip(texts, rows_of(found), strict=True))
        encoded = EncodedPairs()
        for source, (_, target) in zip(sources, pairs, strict=True):
            self._add(encoded, source, target, rows[source])
        return encoded

    def _graph(self, sources: tf.Tensor) -> dict[str, tf.Tensor]:
        tokenizer = self._reader.tokenizer
        tokens = tokenize(decode_text(sources, tokenizer), tokenizer)
        return self._reader.read(tokens) | {
            "begin": tokens.text.in_input(tokens.begin),
            "end": tokens.text.in_input(tokens.end),
            "count": tf.math.count_nonzero(tokens.end, 1),
            "truncated": tokens.truncated,
        }

    def _add(self, encoded: EncodedPairs, source: str, target: str, row: dict) -> None:
        places = Places(Words(source, row["begin"], row["end"]), self._reader.layout.numbers)
        encoded.source_lengths.append(row["count"])
        encoded.reasons.append(None if row["count"] else "empty source")
        try:
            labels = self._aligner.labels(target, places)
        except Unwritable as why:
            labels = self._aligner.unknown(row["count"])
            if row["count"]:
                encoded.unwritable[len(encoded.records)] = why.reason, why.where
        encoded.target_lengths.append(len(labels.kinds) + int(np.sum(labels.tags[:, 0] % 2)))
        if not row["count"]:
            return encoded.records.append(None)
        # Kinds count from 1 here, since 0 pads them.
        values = labels.tags, labels.owners, np.add(labels.kinds, 1), labels.alignments
        row = row | dict(zip(_LABELS, (*values, labels.options), strict=True))
        encoded.records.append(example_of(row, self.features).SerializeToString(deterministic=True))
        encoded.counts.update(
            source_tokens=row["count"],
            source_oov=row["source_words"].count(UNK),
            sources_truncated=int(row["truncated"]),
            rows_exact=int(labels.alignments[0] > 0),
        )
