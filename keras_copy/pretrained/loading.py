"""A BERT's weights, read from its safetensors file."""

import keras
import numpy as np

from keras_copy.errors import InputError
from keras_copy.pretrained.bert import BertEncoder
from keras_copy.pretrained.description import bert_folder, describe_bert
from keras_copy.pretrained.weights_file import WeightsFile
from keras_copy.text.vocabulary.bert_description import Bert


def load_weights(encoder: BertEncoder, name: str, bert: Bert) -> None:
    """Give a built `encoder` the weights of the BERT `name`, at the revision that `bert` has."""
    if describe_bert(name, bert.revision) != bert:
        raise InputError(f"The vocabulary was not made for {name}. Prepare with model.pretrained.")
    arrays = WeightsFile(bert_folder(name, bert.revision) / "model.safetensors", bert)

    def weights(*parts: str) -> list[np.ndarray]:
        """A kernel and a bias, or a scale and an offset. Several parts stand side by side."""
        # PyTorch keeps a kernel as [outputs, inputs].
        return [
            np.concatenate([arrays[f"{part}.{kind}"] for part in parts]).T
            for kind in ("weight", "bias")
        ]

    table = arrays["embeddings.word_embeddings.weight"][: len(bert.pieces)]
    scales = np.maximum(np.abs(table).max(1, keepdims=True), 1e-12) / 127
    encoder.pieces.assign(np.round(table / scales).astype("int8"))
    encoder.scales.assign(scales)
    first_segment = arrays["embeddings.token_type_embeddings.weight"][0]
    positions = arrays["embeddings.position_embeddings.weight"][: bert.positions]
    encoder.positions.assign(positions + first_segment)
    encoder.norm.set_weights(weights("embeddings.LayerNorm"))
    for index, layer in enumerate(encoder.stack):
        sources: list[tuple[keras.Layer, list[str]]] = [
            (layer.attention.query, ["attention.self.query"]),
            (layer.attention.memory, ["attention.self.key", "attention.self.value"]),
            (layer.attention.merge, ["attention.output.dense"]),
            (layer.attention_norm, ["attention.output.LayerNorm"]),
            (layer.widen, ["intermediate.dense"]),
            (layer.narrow, ["output.dense"]),
            (layer.output_norm, ["output.LayerNorm"]),
        ]
        for ours, parts in sources:
            ours.set_weights(weights(*(f"encoder.layer.{index}.{part}" for part in parts)))
