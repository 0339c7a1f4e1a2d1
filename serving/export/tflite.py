"""Converting a model to one self-contained TFLite file."""

import contextlib
import io
import tempfile
from collections.abc import Mapping
from typing import Any, Literal

import keras
import tensorflow as tf
from tensorflow.lite.python.lite import TFLiteSavedModelConverterV2
from tensorflow.lite.python.schema_py_generated import BufferT, ModelT
from tensorflow.lite.tools import flatbuffer_utils

from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings
from keras_copy.storage.files import PathLike, atomic_file
from serving.export.new_axes import rewrite_new_axes
from serving.export.saved_model import save_graph
from serving.protocol import DEFAULT_SIGNATURE
from serving.runtime.metadata import append_metadata

Quantize = Literal["none", "int8"]


def convert_to_tflite(
    model: keras.Model,
    path: PathLike,
    decode: DecodeSettings | None = None,
    quantize: Quantize = "none",
    about: Mapping[str, Any] | None = None,
) -> None:
    """Write tokenizer, vocabulary, model, search and restoration as builtin ops only.

    "int8" stores the weight matrices in 8 bits; activations stay float.
    """
    graph = model.graph(decode, about)
    about = {**(about or {}), **graph.describe()}
    write_tflite(model, graph.device_signatures(), path, quantize, about)


def write_tflite(
    model: keras.Model,
    signatures: Mapping[str, Any],
    path: PathLike,
    quantize: Quantize,
    about: Mapping[str, Any],
) -> None:
    if quantize not in ("none", "int8"):
        raise InputError(f"quantize is {quantize!r}. Choose none or int8.")
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        save_graph(model, signatures, folder)
        rewrite_new_axes(folder)
        converted = flatbuffer_utils.read_model_from_bytearray(
            _convert(folder, list(signatures), quantize)
        )
    _put_default_first(converted)
    _drop_what_nothing_reads(converted)
    converted.buffers = [_AlignedBuffer(buffer.data) for buffer in converted.buffers]
    with atomic_file(path) as scratch:
        scratch.write_bytes(flatbuffer_utils.convert_object_to_bytearray(converted))
        append_metadata(scratch, {**about, "quantize": quantize})


def _convert(folder: str, signatures: list[str], quantize: Quantize) -> bytes:
    """By the step under `tf.lite.TFLiteConverter`, which would first load the graph into Python
    twice, only for its own checks and statistics."""
    converter = TFLiteSavedModelConverterV2(folder, {tf.saved_model.SERVING}, signatures)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    if quantize == "int8":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    return converter._convert_from_saved_model(tf.compat.v1.GraphDef())


def _put_default_first(model: ModelT) -> None:
    """Make `serving_default` the first subgraph, and its `text` the first output.

    A caller that names no signature gets those, and the converter sorts signatures by name.
    """
    model.signatureDefs.sort(key=lambda s: s.signatureKey.decode() != DEFAULT_SIGNATURE)
    default, subgraphs = model.signatureDefs[0], model.subgraphs
    # Ops refer to loops and branches by their index, but never to a signature's subgraph.
    [first] = (s for s in model.signatureDefs if s.subgraphIndex == 0)
    index = default.subgraphIndex
    subgraphs[0], subgraphs[index] = subgraphs[index], subgraphs[0]
    first.subgraphIndex, default.subgraphIndex = index, 0
    text = [output.tensorIndex for output in default.outputs if output.name == b"text"]
    subgraphs[0].outputs = sorted(subgraphs[0].outputs, key=lambda tensor: tensor not in text)


def _drop_what_nothing_reads(model: ModelT) -> None:
    """Thousands of inner tensors each have a name, and an empty record of quantization."""
    for subgraph in model.subgraphs:
        named = {*subgraph.inputs, *subgraph.outputs}
        for index, tensor in enumerate(subgraph.tensors):
            if index not in named:
                tensor.name = None
            if tensor.quantization and tensor.quantization.scale is None:
                tensor.quantization = None


class _AlignedBuffer(BufferT):
    """Starts at a multiple of 16 bytes. LiteRT copies an unaligned constant, with a warning."""

    def __init__(self, data: Any) -> None:
        super().__init__()
        self.data = data

    def Pack(self, builder: Any) -> int:
        if self.data is not None:
            builder.Prep(16, len(self.data))
        return super().Pack(builder)
