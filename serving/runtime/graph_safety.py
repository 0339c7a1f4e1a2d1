"""Refuses a SavedModel whose graph can touch files, the network or other programs.

A graph is a program, and loading it already runs its restore and init ops. TensorFlow marks most
ops with side effects as stateful, so those are refused unless known to be harmless. The few that
lack the mark are listed. This is no sandbox: it trusts TensorFlow's own kernels.
"""

import re
from collections.abc import Iterable, Iterator

import tensorflow_text  # noqa: F401  (registers the text ops)
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef, TensorInfo
from tensorflow.python.framework import op_def_registry

from keras_copy.errors import InputError

# Their state is in memory: control flow, variables, tables, random numbers and tokenizers.
_HARMLESS_STATEFUL = re.compile(
    r"Assert|Case|If|While|StatefulPartitionedCall|CheckNumerics(V2)?|DeepCopy|DeviceIndex|Empty"
    r"|GuaranteeConst|Print|Timestamp"
    r"|Var(HandleOp|IsInitializedOp|iable|iableV2|iableShape)|(Read|Assign|AssignAdd|AssignSub)"
    r"VariableOp|DisableCopyOnRead|Resource(Gather|Scatter|StridedSlice|Apply|SparseApply)\w*"
    r"|TensorArray\w*|Stack\w*|\w*HashTable\w*|LookupTable\w+|InitializeTableV2"
    r"|Random\w+|Rng\w+|Multinomial|\w*TruncatedNormal|StatelessRandomGetAlg"
    r"|Sentencepiece\w+|WordpieceTokenizeWithOffsets"
)
# Not marked as stateful, but they take a path or a URL, run other code or end the process.
_HARMFUL = re.compile(
    r"_.*|.*Dataset.*|Reader.*|Debug.*|Copy|CopyHost|ReadFile|MatchingFiles|ImmutableConst"
    r"|InitializeTableFromTextFile|GenerateVocabRemapping|DecodeProtoV2|EncodeProto"
    r"|PyFuncStateless|Abort|SymbolicGradient|Xla.*|TPU.*|DTensor.*|Mlir.*"
)
# Every SavedModel has these. They are refused only where loading or a request would run them.
_CHECKPOINT_OPS = frozenset({"SaveV2", "MergeV2Checkpoints", "RestoreV2"})
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


def check_graph_safety(graph: MetaGraphDef) -> None:
    """Raise `InputError` unless `graph` only computes and restores its own variables."""
    program = _Program(graph)
    refused = {
        op
        for node in program.all_nodes()
        for op in program.ops_of(node)
        if op not in _CHECKPOINT_OPS and not _is_harmless(op, node)
    }
    refused |= program.checkpoint_ops(_entry_points(graph), own_path=None)
    saver = graph.saver_def
    refused |= program.checkpoint_ops([saver.restore_op_name], saver.filename_tensor_name)
    if refused:
        raise InputError(
            "The model is refused, because its graph has ops that can reach files, the network "
            f"or other programs: {', '.join(map(ascii, sorted(refused)[:5]))}. "
            "Use a model that keras-copy exported, and keep such ops out of your own layers."
        )


def _is_harmless(op: str, node: NodeDef) -> bool:
    if op == "PrintV2":
        return "output_stream" not in node.attr or b"://" not in node.attr["output_stream"].s
    if (definition := op_def_registry.get(op)) is None or _HARMFUL.fullmatch(op):
        return False
    return not definition.is_stateful or bool(_HARMLESS_STATEFUL.fullmatch(op))


def _entry_points(graph: MetaGraphDef) -> Iterator[str]:
    """What a server may run. The init op is a signature, or in older models a collection."""
    for signature in graph.signature_def.values():
        for info in signature.outputs.values():
            yield from _tensor_names(info)
    for collection in graph.collection_def.values():
        yield from collection.node_list.value


def _tensor_names(info: TensorInfo) -> Iterator[str]:
    yield info.name
    yield from (name for _, name in info.coo_sparse.ListFields())
    for component in info.composite_tensor.components:
        yield from _tensor_names(component)


class _Program:
    """The nodes and functions of a graph. A forged one may use a name twice, so both count."""

    def __init__(self, graph: MetaGraphDef) -> None:
        self._nodes: dict[str, list[NodeDef]] = {}
        self._functions: dict[str, list[FunctionDef]] = {}
        for node in graph.graph_def.node:
            self._nodes.setdefault(node.name, []).append(node)
        for function in graph.graph_def.library.function:
            self._functions.setdefault(function.signature.name, []).append(function)

    def all_nodes(self) -> Iterator[NodeDef]:
        for nodes in self._nodes.values():
            yield from nodes
        for functions in self._functions.values():
            yield from (node for function in functions for node in function.node_def)

    def ops_of(self, node: NodeDef) -> Iterator[str]:
        """An op may stand wherever a function's name may, and the other way round."""
        return (n for n in _callees(node) if n not in self._functions or op_def_registry.get(n))

    def checkpoint_ops(self, targets: Iterable[str], own_path: str | None) -> set[str]:
        """Those that `targets` would run, less restores from the tensor `own_path`."""
        paths = {own_path, own_path.removesuffix(":0")} if own_path else set()
        pending = [(node, paths) for node in self._ancestors(targets)]
        # The optimiser may swap in any function that claims to implement the same thing.
        for functions in self._functions.values():
            for function in (f for f in functions if "api_implements" in f.attr):
                pending += ((node, set()) for node in function.node_def)
        found: set[str] = set()
        seen = set()
        while pending:
            node, paths = pending.pop()
            has_path = bool(node.input) and node.input[0] in paths
            if not (node.op == "RestoreV2" and has_path):
                found |= _CHECKPOINT_OPS.intersection(_callees(node))
            for name in _callees(node):
                passes_path = has_path and node.op in _CALLS
                if (name, passes_path) not in seen:
                    seen.add((name, passes_path))
                    for function in self._functions.get(name, ()):
                        inner = _first_argument(function) if passes_path else set()
                        pending += ((node, inner) for node in function.node_def)
        return found

    def _ancestors(self, targets: Iterable[str]) -> Iterator[NodeDef]:
        pending, seen = list(targets), set()
        while pending:
            name = pending.pop().removeprefix("^").partition(":")[0]
            if name not in seen:
                seen.add(name)
                for node in self._nodes.get(name, ()):
                    pending += node.input
                    yield node


def _callees(node: NodeDef) -> Iterator[str]:
    yield node.op
    yield from _function_names(node.attr.values())


def _function_names(attributes: Iterable[AttrValue]) -> Iterator[str]:
    for value in attributes:
        for function in [value.func] if value.HasField("func") else value.list.func:
            if function.name:
                yield function.name
            yield from _function_names(function.attr.values())


def _first_argument(function: FunctionDef) -> set[str]:
    """Its name, if that can mean nothing but the caller's first input."""
    arguments = function.signature.input_arg
    if not arguments or arguments[0].number_attr or arguments[0].type_list_attr:
        return set()
    others = [*arguments[1:], *function.node_def]
    return {arguments[0].name} - {other.name for other in others}
