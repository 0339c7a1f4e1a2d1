"""From `DecodeSettings` and a batch of encoded sources to their search."""

from dataclasses import replace
from typing import Any, NamedTuple

import tensorflow as tf

from keras_copy.layers.base import Memory
from keras_copy.models.copy_model import CopyModel
from keras_copy.ops.tensors import Tensor
from keras_copy.search.beam import BeamSearch, Step
from keras_copy.search.grounding import Grounding
from keras_copy.search.sampling import Sampler
from keras_copy.settings import DecodeSettings
from keras_copy.text.tokens.tokenizer import Tokens
from keras_copy.text.vocabulary.lexicon import SourceIds

_PRIME = 1_000_000_007  # A row's sampling key is a hash of its tokens, below this.


class Encoded(NamedTuple):
    """All that is known of the sources before the search. Every tensor is [batch, ...]."""

    tokens: Tokens
    ids: SourceIds
    memory: Memory
    grounding: Grounding | None


def set_up_search(
    model: CopyModel, decode: DecodeSettings, encoded: Encoded, search: BeamSearch, least: Tensor
) -> tuple[BeamSearch, Step, Any]:
    """`search` with what `decode` adds for these sources, its step function and its first state.

    `least` is as for `CopyModel.stepper`.
    """
    tokens, memory = encoded.tokens, encoded.memory
    mask = memory.source.mask

    def uncovered(state: dict[str, Tensor]) -> Tensor:
        logs = tf.math.log(tf.clip_by_value(state["attention"], 1e-9, 1.0))
        return decode.coverage_penalty * tf.reduce_sum(tf.where(mask[:, None], logs, 0.0), -1)

    sampler = None
    if decode.samples:
        places = tf.cast(tf.range(tf.shape(mask)[1]) + 1, tf.int64)
        keys = tf.reduce_sum(tokens.keys % _PRIME * places, 1) % _PRIME
        sampler = Sampler(tf.cast(keys, tf.int32), decode.seed, decode.top_k, decode.top_p)
    penalty = uncovered if decode.coverage_penalty else None
    search = replace(search, final_penalty=penalty, sampler=sampler)
    step, state = model.stepper(
        memory,
        search.beams,
        search.max_length + 1,
        hard_switch=decode.switch == "hard",
        sum_attention=decode.coverage_penalty > 0,
        likeliest=search.candidates_needed,
        least=least,
    )
    return search, step, state
