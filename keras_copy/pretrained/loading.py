"""A BERT's weights, read through keras-hub."""

from typing import Any

import numpy as np

from keras_copy.errors import InputError
from keras_copy.pretrained.description import bert_folder
from keras_copy.pretrained.layers import BertEncoder, BertLayer


def load_backbone(name: str, depth: int) -> Any:
    """keras-hub's model of the first `depth` layers."""
    folder = bert_folder(name)
    from keras.src import backend
    from keras.src.backend.common import masking

    # keras-hub 0.32 imports these from a place that Keras 3.16 no longer has them in.
    for moved in ("get_keras_mask", "set_keras_mask"):
        if not hasattr(backend, moved):
            setattr(backend, moved, getattr(masking, moved))
    from keras_hub.models import BertBackbone

    try:
        return BertBackbone.from_preset(str(folder), num_layers=depth)
    except Exception as error:  # safetensors has an error class of its own
        raise InputError(f"keras-hub cannot load {name} ({error}). Choose another BERT.") from error


def load_weights(encoder: BertEncoder, name: str) -> None:
    """Give a built `encoder` the weights of the BERT `name`."""
    backbone = load_backbone(name, len(encoder.stack))
    table = backbone.token_embedding.embeddings.numpy()[: encoder.pieces.shape[0]]
    scales = np.maximum(np.abs(table).max(1, keepdims=True), 1e-12) / 127
    encoder.pieces.assign(np.round(table / scales).astype("int8"))
    encoder.scales.assign(scales)
    first_segment = backbone.segment_embedding.embeddings[0]
    encoder.positions.assign(backbone.position_embedding.position_embeddings + first_segment)
    encoder.norm.set_weights(backbone.embeddings_layer_norm.get_weights())
    for ours, theirs in zip(encoder.stack, backbone.transformer_layers, strict=True):
        _copy_layer(ours, theirs)


def _copy_layer(layer: BertLayer, source: Any) -> None:
    arrays = {"/".join(weight.path.split("/")[-2:]): weight.numpy() for weight in source.weights}
    attention = layer.attention
    for ours, names in [
        (attention.query, ["query"]),
        (attention.memory, ["key", "value"]),
        (attention.merge, ["attention_output"]),
        (layer.widen, ["feedforward_intermediate_dense"]),
        (layer.narrow, ["feedforward_output_dense"]),
    ]:
        kernels = [arrays[f"{name}/kernel"].reshape(ours.kernel.shape[0], -1) for name in names]
        biases = [arrays[f"{name}/bias"].ravel() for name in names]
        ours.set_weights([np.concatenate(kernels, 1), np.concatenate(biases)])
    for norm, name in [
        (layer.attention_norm, "self_attention_layer_norm"),
        (layer.output_norm, "feedforward_layer_norm"),
    ]:
        norm.set_weights([arrays[f"{name}/gamma"], arrays[f"{name}/beta"]])
