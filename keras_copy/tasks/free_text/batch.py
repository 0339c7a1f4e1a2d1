"""A TFLite file's signature for many texts at once, which takes half the time for each."""

from typing import Any

import tensorflow as tf

from keras_copy.ops.indexing import compact
from keras_copy.tasks.decoded import TFLITE
from keras_copy.tasks.fixed_shapes import flags_as_numbers, rows_as_text
from keras_copy.tasks.graph import Outputs, signature
from keras_copy.tasks.text_graph import TextGraph

_TIGHT = TFLITE._replace(source_room=0, output_room=0)
"""A batch's shapes change with each call anyway."""


def batch_signature(graph: TextGraph) -> Any:
    """The outputs of `serving_default` for each row, no wider than the batch needs."""

    @signature(tf.TensorSpec([None, None], tf.int32, "source"))
    def batch(source: tf.Tensor) -> Outputs:
        text = rows_as_text(source, graph.tokenizer.characters)
        written = graph.write(text, 1, _TIGHT, graph.is_greedy(1))
        codes = tf.reshape(written.restored.codes, [tf.shape(source)[0], -1])
        outputs = graph.numbers(written) | {
            "text": compact(codes, codes > 0),
            "tokens": written.restored.tokens,
            **{name: getattr(written, name) for name in ("copied", "begin", "end")},
        }
        return flags_as_numbers(graph.declining(source, outputs))

    return batch
