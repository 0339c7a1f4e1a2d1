"""What a graph of text knows of its outputs, and the forms that its loops can take."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_copy.confidence.weighing import Evidence
from keras_copy.ops.loops import IN_ARRAYS, IN_PLACE, Accumulator
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor
from keras_copy.search.narrowing import Setup, search_narrowing, search_together
from keras_copy.search.state import Hypotheses
from keras_copy.text.restoring.restoration import Restored
from keras_copy.text.tokens.tokenizer import Tokens


class Decoded(NamedTuple):
    """The `n_best` outputs of each source, as consecutive rows: [batch * n_best, steps]."""

    restored: Restored
    score: Tensor  # [rows]; IMPOSSIBLE where there is no output, as for an empty source
    copied: Tensor
    begin: Tensor  # code points of the input, or -1 unless the token was more copied than generated
    end: Tensor
    source: Tokens
    cut: Tensor  # bool [rows]: it stopped at a length limit, where the model would have gone on
    evidence: Evidence
    attention: Tensor = ()  # [rows, steps, source tokens]
    pointing: Tensor = ()  # the same shape: the probability of copying each source token
    doubts: Tensor = ()  # [rows, steps]: from the search, -log of the chance of each, END too
    own: Any = ()  # nested tensors that only the task's own graph reads

    def only(self, kept: Tensor) -> "Decoded":
        """With no output for the other rows. `kept` is bool [rows]."""
        flags, restored, evidence = tf.cast(kept, tf.int32), self.restored, self.evidence
        codes, count = restored.codes * flags[:, None, None], restored.count * flags
        return self._replace(
            restored=restored._replace(codes=codes, count=count),
            score=tf.where(kept, self.score, IMPOSSIBLE),
            evidence=evidence._replace(present=tf.where(kept, evidence.present, 0.0)),
        )


class Runtime(NamedTuple):
    """The forms that loops take in a graph. Every runtime gives the same outputs."""

    accumulator: Accumulator
    search: Callable[[Setup, Any, Tensor, Tensor], Hypotheses]
    source_room: int = 0  # as `Tokenizer.room`
    output_room: int = 0


TFLITE = Runtime(IN_PLACE, search_together, source_room=48, output_room=16)
TENSORFLOW = Runtime(IN_ARRAYS, search_narrowing)
