"""Turning each `x[:, None]` of a SavedModel into the op that only adds an axis.

TFLite's converter makes a reshape and a slice of it, and fails where two sizes are unknown.
"""

from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel


def rewrite_new_axes(folder: str) -> None:
    file = Path(folder, "saved_model.pb")
    model = SavedModel.FromString(file.read_bytes())
    for function in model.meta_graphs[0].graph_def.library.function:
        nodes = {node.name: node for node in function.node_def}
        for node in nodes.values():
            if node.op == "StridedSlice" and (axes := _only_new_axes(node, nodes)):
                _expand(function, node, axes)
    file.write_bytes(model.SerializeToString())


def _only_new_axes(node: Any, nodes: dict[str, Any]) -> list[int]:
    """In an order in which they can be added. There are none if the slice does anything else."""
    masks = {name.removesuffix("_mask"): value.i for name, value in node.attr.items()}
    begin, end, dots, new = (masks.get(x, 0) for x in ("begin", "end", "ellipsis", "new_axis"))
    strides = nodes.get(node.input[3].partition(":")[0])
    if not new or strides is None or strides.op != "Const":
        return []
    steps = tf.make_ndarray(strides.attr["value"].tensor)
    if (steps != 1).any() or (begin & end) | dots | new != 2 ** len(steps) - 1:
        return []
    places = [i for i in range(len(steps)) if new >> i & 1]
    behind = [i for i in places if dots and 1 << i > dots]
    return [i for i in places if i not in behind] + [i - len(steps) for i in behind[::-1]]


def _expand(function: Any, node: Any, axes: list[int]) -> None:
    name, values, kind = node.name, node.input[0], node.attr["T"].type
    node.Clear()
    for index, axis in enumerate(axes, 1):
        constant = function.node_def.add(name=f"{name}/axis_{index}", op="Const")
        constant.attr["dtype"].type = tf.int32.as_datatype_enum
        constant.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(axis, tf.int32))
        is_last = index == len(axes)
        step = node if is_last else function.node_def.add()
        step.name, step.op = name if is_last else f"{name}/expand_{index}", "ExpandDims"
        step.input.extend([values, f"{constant.name}:output:0"])
        step.attr["T"].type, step.attr["Tdim"].type = kind, tf.int32.as_datatype_enum
        values = f"{step.name}:output:0"
