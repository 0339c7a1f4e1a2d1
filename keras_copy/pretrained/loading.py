"""A BERT's weights, read from its safetensors file."""

import numpy as np

from keras_copy.errors import InputError
from keras_copy.pretrained.description import bert_folder
from keras_copy.pretrained.layers import BertEncoder


def load_weights(encoder: BertEncoder, name: str) -> None:
    """Give a built `encoder` the weights of the BERT `name`."""
    path = bert_folder(name) / "model.safetensors"
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        arrays = {key.removeprefix("bert."): x for key, x in load_file(path).items()}
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Download the model again.") from None

    def weights(*parts: str) -> list[np.ndarray]:
        """A kernel and a bias, or a scale and an offset. Several parts stand side by side."""
        # PyTorch keeps a kernel as [outputs, inputs].
        return [
            np.concatenate([arrays[f"{part}.{kind}"] for part in parts]).T
            for kind in ("weight", "bias")
        ]

    table = arrays["embeddings.word_embeddings.weight"][: encoder.pieces.shape[0]]
    scales = np.maximum(np.abs(table).max(1, keepdims=True), 1e-12) / 127
    encoder.pieces.assign(np.round(table / scales).astype("int8"))
    encoder.scales.assign(scales)
    first_segment = arrays["embeddings.token_type_embeddings.weight"][0]
    encoder.positions.assign(arrays["embeddings.position_embeddings.weight"] + first_segment)
    encoder.norm.set_weights(weights("embeddings.LayerNorm"))
    for index, layer in enumerate(encoder.stack):
        for ours, parts in [
            (layer.attention.query, ["attention.self.query"]),
            (layer.attention.memory, ["attention.self.key", "attention.self.value"]),
            (layer.attention.merge, ["attention.output.dense"]),
            (layer.attention_norm, ["attention.output.LayerNorm"]),
            (layer.widen, ["intermediate.dense"]),
            (layer.narrow, ["output.dense"]),
            (layer.output_norm, ["output.LayerNorm"]),
        ]:
            ours.set_weights(weights(*(f"encoder.layer.{index}.{part}" for part in parts)))
