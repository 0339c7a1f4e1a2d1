"""The twin of run_export.cc for an older TensorFlow. Prints its version and its ops as JSON."""

import json
import sys
from pathlib import Path

import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the text ops)
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.client import pywrap_tf_session as c_api

export, calls_file, answers_file = sys.argv[1:]
answers = AttrValue()
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], export)
    for call in AttrValue.FromString(Path(calls_file).read_bytes()).list.func:
        signature = graph.signature_def[call.name]
        feeds = {signature.inputs[k].name: tf.make_ndarray(v.tensor) for k, v in call.attr.items()}
        outputs = session.run({key: info.name for key, info in signature.outputs.items()}, feeds)
        answer = answers.list.func.add(name=call.name)
        for key, value in outputs.items():
            answer.attr[key].tensor.CopyFrom(tf.make_tensor_proto(value))
Path(answers_file).write_bytes(answers.SerializeToString())
ops = OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList())).op
print(json.dumps({"version": tf.__version__, "ops": [op.name for op in ops]}))
