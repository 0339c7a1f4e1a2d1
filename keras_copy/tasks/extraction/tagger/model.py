"""The tagger: an encoder, the calls' kinds, a CRF over their slots, and the slots' options."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_copy.data.features import SHAPES
from keras_copy.layers.base import Linear, register
from keras_copy.layers.encoders import RecurrentEncoder
from keras_copy.models.objective import Losses, Trainable
from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import IN_ARRAYS, Accumulator
from keras_copy.ops.tensors import Inputs, Tensor, shift
from keras_copy.settings import ModelSettings, TextSettings
from keras_copy.tasks.extraction.tagger import crf
from keras_copy.tasks.extraction.tagger.calls import Calls, Classifier, Segmenter
from keras_copy.tasks.extraction.tagger.crf import NEVER, Path, Scores
from keras_copy.tasks.extraction.tagger.embedder import TagEmbedder
from keras_copy.tasks.extraction.tagger.layout import Layout, field_of
from keras_copy.tasks.extraction.tagger.records import feature_names
from keras_copy.tasks.text_base import TextBase, bert_reader
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_OUTSIDE, _ANY_FIELD = range(2)


class Slots(NamedTuple):
    """The scores of each call's slots. A row is a call."""

    spans: Scores
    options: Tensor  # logits [rows, tags, options]


@register
class Tagger(TextBase):
    """Trained on the records of `TagEncoder`. Its "accuracy" is the mean probability of a row's
    whole target, which is steadier on few dev rows than the share that is right."""

    ends_at_plateau = True

    def __init__(
        self, vocabulary: Vocabulary, text: TextSettings, settings: ModelSettings, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.keep(vocabulary, text, settings)
        self.layout = layout = Layout.model_validate(vocabulary.targets.rules)
        size, dropout, kinds = settings.encoder_size, settings.tagger_dropout, len(layout.kinds) + 1
        context = bert_reader(vocabulary, settings)
        self.embedder = TagEmbedder(
            vocabulary, settings.embedding_size, settings.hide, dropout, context
        )
        self.encoder = RecurrentEncoder(
            settings.encoder, size, settings.tagger_layers, dropout=dropout
        )
        self.calls = (Segmenter if layout.listed else Classifier)(kinds)
        self.of_kind = keras.layers.Embedding(kinds, size, embeddings_initializer="zeros")
        self.mix = Linear(size)
        # For each of these, a score of a token, of a span's begin, and of its end.
        self.fields = Linear(3 * len(self._field_names))
        self.options = Linear(1 + len(layout.options))
        self.transitions = self.add_weight((kinds, layout.tags, layout.tags), "zeros", name="steps")
        self._fields, self._options = _columns(layout)

    @property
    def _field_names(self) -> list[Any]:
        return [_OUTSIDE, _ANY_FIELD, *self.layout.fields]

    def encode(self, inputs: Inputs, training: bool, accumulator: Accumulator) -> tuple:
        """The states [rows, tokens, size], and the scores of the calls."""
        return self._read(self.embedder(inputs, training=training), inputs, training, accumulator)

    def _read(
        self, vectors: Tensor, inputs: Inputs, training: bool, accumulator: Accumulator
    ) -> tuple:
        mask = inputs["source_words"] > 0
        states, _ = self.encoder(vectors, mask, training=training, accumulator=accumulator)
        return states, self.calls(states, tf.maximum(tf.reduce_sum(tf.cast(mask, tf.int32), 1), 1))

    def slots(self, states: Tensor, calls: Calls) -> Slots:
        of_tokens = calls.kind_of_each(tf.zeros(tf.shape(states)[:2], tf.int32))
        mixed = tf.nn.relu(self.mix(states) + self.of_kind(of_tokens))
        states += mixed
        kinds, lengths = (tf.reshape(x, [-1]) for x in (calls.kinds, calls.lengths))
        fields, options = (pick(x, kinds, 0) for x in (self._fields, self._options))

        logits = calls.stretches(self.fields(states))
        shape = tf.shape(logits)
        logits = tf.reshape(logits, [shape[0], shape[1], 3, logits.shape[2] // 3])
        is_field = tf.cast(fields > _OUTSIDE, tf.float32)[:, None, None]
        shared = logits[..., _ANY_FIELD : _ANY_FIELD + 1] * is_field
        token, begin, end = tf.unstack(pick(logits, tf.maximum(fields, 0), 1, 3) + shared, 3, 2)
        token += tf.where(fields < 0, NEVER, 0.0)[:, None]
        # What lies between two values is one span.
        twice_outside = tf.pad([[NEVER]], [[0, self.layout.tags - 1]] * 2)
        transitions = pick(self.transitions, kinds, 0) + twice_outside
        spans = Scores(token, begin, end, transitions, tf.maximum(lengths, 1))

        logits = calls.stretches(self.options(states))
        logits = tf.reduce_max(logits + tf.where(spans.mask, 0.0, NEVER)[..., None], 1)
        logits = pick(logits, tf.maximum(options, 0)) + tf.where(options < 0, NEVER, 0.0)
        return Slots(spans, logits)

    def named_losses(self, inputs: Inputs, training: bool = False) -> Losses:
        vectors = self.embedder(inputs, training=training) + inputs.get("nudge", 0.0)
        states, scores = self._read(vectors, inputs, training, IN_ARRAYS)
        kinds, alignments = inputs["target_kinds"], inputs["target_alignments"]
        count = tf.reduce_sum(tf.sign(kinds), 1)
        kinds = tf.maximum(kinds - 1, 0)
        calls, of_kinds = self.calls.taught(scores, kinds, count, inputs["source_owners"])
        spans, options = self.slots(states, calls)

        tags = tf.transpose(calls.stretches(inputs["source_tags"]), [0, 2, 1])
        labels = tags // 2
        begins = tf.where(tf.not_equal(labels, shift(labels, 1, 2, fill=-1)), 1, tags % 2)
        unused = tf.range(tf.shape(tags)[1]) >= tf.reshape(tf.maximum(alignments, 1), [-1, 1])
        right = crf.path_scores(spans, Path(labels, begins)) + tf.where(unused, 10 * NEVER, 0.0)
        of_spans = crf.log_sum(right, 1) - crf.log_total(spans)
        chosen = tf.reshape(inputs["target_options"], [-1, self.layout.tags, 1])
        of_options = tf.reduce_sum(pick(tf.nn.log_softmax(options), chosen, 2), [1, 2])

        is_known = tf.cast(alignments > 0, tf.float32)

        def by_row(of_calls: Tensor) -> Tensor:
            return -tf.reduce_sum(tf.reshape(of_calls, tf.shape(kinds)) * is_known, 1, True)

        main = {"kinds": -of_kinds[:, None] * is_known[:, :1]}
        main |= {"spans": by_row(of_spans), "options": by_row(of_options)}
        chance = tf.exp(-sum(main.values())) * is_known[:, :1]
        weight = tf.cast(count > 0, tf.float32)[:, None]
        return Losses(weight, main, {}, {"accuracy": chance}, vectors)

    def adapt(self, example: Inputs) -> Inputs:
        options = tf.reshape(example["target_options"], [-1, self.layout.tags])
        return example | {"target_options": options}

    def example_batch(self) -> Inputs:
        names = feature_names(self.vocabulary)
        batch = {name: tf.ones((1, 1, *SHAPES.get(name, ())), tf.int32) for name in names}
        batch |= {"subword_ids": tf.ones((1, 2), tf.int32)} if self.vocabulary.bert else {}
        return batch | {"target_options": tf.zeros((1, 1, self.layout.tags), tf.int32)}

    def grown_weights(self, old: Trainable) -> dict[int, Any]:
        """Words, kinds, fields and options keep what they have learned, by their names."""
        if not isinstance(old, Tagger):
            return {}
        both = old, self
        kinds = [[None, *(kind.name for kind in x.layout.kinds)] for x in both]
        fields = [_thrice(x._field_names) for x in both]
        options = [[None, *x.layout.options] for x in both]
        grown = {}
        names: Any
        for layers, names in [
            (
                [x.calls.logits for x in both],
                [*map(_thrice, kinds)] if self.layout.listed else kinds,
            ),
            ([x.fields for x in both], fields),
            ([x.options for x in both], options),
        ]:
            for before, weight in zip(*(layer.weights for layer in layers), strict=True):
                grown[id(weight)] = _by_name(before.numpy().T, weight.numpy().T, *names).T
        for layers, names in [
            ([x.of_kind for x in both], kinds),
            ([x.embedder.words for x in both], [x.vocabulary.words for x in both]),
        ]:
            before, weight = (layer.embeddings for layer in layers)
            grown[id(weight)] = _by_name(before.numpy(), weight.numpy(), *names)
        steps = [x.transitions.numpy() for x in both]
        flat = _by_name(*(x.ravel() for x in steps), *(_step_names(x.layout) for x in both))
        return grown | {id(self.transitions): flat.reshape(steps[1].shape)}


def _columns(layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """For each kind and tag, the logits' column of its field, and of each option; -1 for none."""
    most = max(len(slot.options) for kind in layout.kinds for slot in kind.slots)
    fields = np.full((len(layout.kinds) + 1, layout.tags), -1, np.int32)
    options = np.full((*fields.shape, most), -1, np.int32)
    fields[:, 0], options[..., 0] = _OUTSIDE, 0
    numbers: Mapping = {name: index for index, name in enumerate(layout.options, 1)}
    for label, kind in enumerate(layout.kinds, 1):
        for tag, slot in enumerate(kind.slots, 1):
            if slot.copies:
                fields[label, tag] = 2 + layout.fields.index(field_of(slot))
            if slot.options[1:]:
                own = [numbers[field_of(slot), text] for text in slot.options]
                options[label, tag, : len(own)] = own
    return fields, options


def _thrice(names: Sequence[Any]) -> list[Any]:
    return [(part, name) for part in range(3) for name in names]


def _step_names(layout: Layout) -> list[Any]:
    names = []
    for name, slots in [(None, ()), *((kind.name, kind.slots) for kind in layout.kinds)]:
        tags = [None, *(slot.path for slot in slots), *range(len(slots) + 1, layout.tags)]
        names += [(name, one, other) for one in tags for other in tags]
    return names


def _by_name(old: np.ndarray, new: np.ndarray, known: Sequence, names: Sequence) -> np.ndarray:
    """`new`, with the rows that `old` has under the same names."""
    if old.shape[1:] != new.shape[1:] or len(old) != len(known):
        return old  # The caller refuses it.
    rows = {name: row for row, name in enumerate(known)}
    shared = [row for row, name in enumerate(names) if name in rows]
    new[shared] = old[[rows[names[row]] for row in shared]]
    return new
