"""Checks that a SavedModel asks nothing of TensorFlow Serving that it lacks.

A missing op does not fail the server's load, only the first request, so we look at export.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef, SignatureDef

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike
from serving.runtime.graph_safety import check_graph_safety
from serving.runtime.session import callable_signatures, read_meta_graph

# In tensorflow-text 2.12, which servers up to 2.19 link, and still in 2.20.
TEXT_OPS = frozenset(
    {
        "CaseFoldUTF8",
        "FastBertNormalize",
        "FastWordpieceTokenizeWithOffsets",
        "FindSourceOffsets",
        "NormalizeUTF8",
        "NormalizeUTF8WithOffsetsMap",
        "RegexSplitWithOffsets",
        "SentencepieceDetokenizeOp",
        "SentencepieceIdToStringOp",
        "SentencepieceOp",
        "SentencepieceStringToIdOp",
        "SentencepieceTokenizeOp",
        "SentencepieceTokenizeWithOffsetsOp",
        "SentencepieceVocabSizeOp",
        "TFText>FastSentencepieceDetokenize",
        "TFText>FastSentencepieceTokenize",
        "TFText>FastWordpieceDetokenize",
        "TFText>WhitespaceTokenizeWithOffsetsV2",
        "UnicodeScriptTokenizeWithOffsets",
        "WhitespaceTokenizeWithOffsets",
        "WordpieceTokenizeWithOffsets",
    }
)

_REFUSED = {
    "PyFunc": "calls back into Python. Write that step in TensorFlow ops",
    "Xla": "needs XLA, which the server turns off. Remove jit_compile=True",
    "Cudnn": "runs on NVIDIA GPUs only. Give recurrent layers use_cudnn=False",
    "Nccl|TPU": "needs an accelerator. Export outside the distribution strategy",
    "^DecodeJxl$": "is newer than TensorFlow 2.20, the server's runtime. Use an older op",
}
_NOT_LINKED = "is not linked into the server. Use core TensorFlow or tensorflow-text ops"


def allowed_ops() -> frozenset[str]:
    """The ops that TensorFlow Serving runs on a CPU."""
    refused = re.compile("|".join(_REFUSED))
    core = (name for name in dir(tf.raw_ops) if name[0].isupper() and not refused.search(name))
    return TEXT_OPS.union(core)


def check_ops(folder: PathLike) -> None:
    """Refuse a SavedModel that TensorFlow Serving could not run or batch, or that is unsafe."""
    graph = read_meta_graph(folder)
    problems = list(_op_problems(graph))
    for name, signature in sorted(callable_signatures(graph).items()):
        problems += _signature_problems(name, signature)
    if problems:
        listed = "".join(f"\n- {problem}." for problem in problems)
        raise InputError(f"TensorFlow Serving could not run {Path(folder)}:{listed}")
    check_graph_safety(graph)


def _op_problems(graph: MetaGraphDef) -> Iterator[str]:
    functions = graph.graph_def.library.function
    nodes = [*graph.graph_def.node, *(node for f in functions for node in f.node_def)]
    used = {node.op for node in nodes} - {f.signature.name for f in functions}
    for op in sorted(used - allowed_ops()):
        reasons = (why for pattern, why in _REFUSED.items() if re.search(pattern, op))
        yield f"The op {op} {next(reasons, _NOT_LINKED)}"
    for function in functions:
        if "_XlaMustCompile" in function.attr and function.attr["_XlaMustCompile"].b:
            yield f"The function {function.signature.name} {_REFUSED['Xla']}"


def _signature_problems(name: str, signature: SignatureDef) -> Iterator[str]:
    for side, tensors in [("input", signature.inputs), ("output", signature.outputs)]:
        for key, info in sorted(tensors.items()):
            shape = info.tensor_shape
            where = f"The {side} {key} of the signature {name}"
            if info.WhichOneof("encoding") != "name":
                yield f"{where} is ragged or sparse. Pad it, and add its lengths"
            elif not shape.unknown_rank and (not shape.dim or shape.dim[0].size != -1):
                yield f"{where} cannot be batched. Give it a first axis of size None"
