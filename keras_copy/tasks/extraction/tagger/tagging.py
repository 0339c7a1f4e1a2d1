"""From a batch of tokens to its calls and their readings."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Inputs, Tensor
from keras_copy.tasks.extraction.tagger import decoding
from keras_copy.tasks.extraction.tagger.alternatives import Rivals
from keras_copy.tasks.extraction.tagger.calls import Calls
from keras_copy.tasks.extraction.tagger.crf import NEVER, Sweeps
from keras_copy.tasks.extraction.tagger.decoding import Biased, Question, Reading
from keras_copy.tasks.extraction.tagger.model import Tagger
from keras_copy.tasks.extraction.tagger.rules import NO_OPTION, Rules, SlotRules
from keras_copy.tasks.extraction.tagger.spans import Pool, Source, Spans, break_rules
from keras_copy.text.tokens.tokenizer import Tokens

_MOST_CALLS = 256


class Tagged(NamedTuple):
    source: Source
    question: Question
    reading: Reading
    spans: Spans
    numbers: Pool | None
    of_kinds: Tensor  # [rows]: the log-probability of the calls' kinds
    log_prob: Tensor  # [rows]: of all that was read
    is_valid: Tensor  # bool [rows]


def tag(
    model: Tagger,
    rules: Rules,
    tokens: Tokens,
    inputs: Inputs,
    rivals: Rivals | None,
    accumulator: Accumulator,
) -> Tagged:
    states, scores = model.encode(inputs, False, accumulator)
    calls, of_kinds, is_valid = _find_calls(model, rules, scores, rivals, accumulator)
    source = Source.of(calls.first, tf.shape(states)[1])
    question = _question(model, rules, states, calls, accumulator)
    numbers = Pool.numbers(tokens, model.layout.numbers) if rules.has_numbers else None
    check = None
    if rules.checks_texts:
        pool = Pool.plain(tokens).then(numbers)
        check = partial(break_rules, source=source, pool=pool, rules=rules, own=question.rules)
    biased = _with_rivals(question, rivals) if rivals else None
    reading = decoding.read(question, check, accumulator, biased)
    log_prob = tf.minimum(tf.reduce_sum(source.by_row(reading.log_prob), 1) + of_kinds, 0.0)
    is_valid &= tf.reduce_all(source.by_row(reading.is_valid), 1) & (tokens.end[:, 0] > 0)
    spans = Spans.of(reading.path)
    return Tagged(source, question, reading, spans, numbers, of_kinds, log_prob, is_valid)


def _find_calls(
    model: Tagger, rules: Rules, scores: Any, rivals: Rivals | None, accumulator: Accumulator
) -> tuple[Calls, Tensor, Tensor]:
    """With their log-probability, and whether they are likely and as many as is allowed."""
    finder, most = model.calls, min(rules.most_calls, _MOST_CALLS)
    bias: Tensor = np.where(rules.kinds, 0, NEVER).astype("float32")
    is_forced: Tensor = False
    if rivals:
        forced = rivals.bias("kinds", finder.log_marginals(scores, accumulator) + bias)
        bias, is_forced = bias + forced, tf.reduce_max(forced, [1, 2]) > 0
    calls = finder.best(scores, bias, accumulator)
    log_prob = finder.log_prob(scores, calls, accumulator)
    count = tf.reduce_sum(tf.sign(calls.kinds), 1)
    is_likely = is_forced | (
        log_prob > -decoding.FAR_FETCHED * tf.cast(tf.maximum(count, 1), tf.float32)
    )
    return calls, log_prob, is_likely & (count >= rules.least_calls) & (count <= most)


def _question(
    model: Tagger, rules: Rules, states: Tensor, calls: Calls, accumulator: Accumulator
) -> Question:
    spans, options = model.slots(states, calls)
    kinds = tf.reshape(calls.kinds, [-1])
    own = SlotRules(*tf.unstack(tf.gather(rules.slots, kinds), axis=2))
    texts = tf.gather(rules.options, kinds)
    is_open = (own.most > 0) | (tf.range(model.layout.tags) < 1)
    spans = spans._replace(token=spans.token + tf.where(is_open, 0.0, NEVER)[:, None])
    options = tf.nn.log_softmax(options + tf.where(texts > NO_OPTION, 0.0, NEVER))
    return Question(spans, options, texts, own, Sweeps.of(spans, accumulator))


def _with_rivals(question: Question, rivals: Rivals) -> Biased:
    spans, options = question[:2]
    padding = tf.where(spans.mask, 0.0, NEVER)[..., None]
    token = spans.token + rivals.bias("tags", question.sweeps.log_marginals()[0] + padding)
    return Biased(spans._replace(token=token), options + rivals.bias("options", options))
