from types import SimpleNamespace

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Buffer, Model

from serving.export.tflite import write_tflite


def repeat(step, names):
    """A signature with a loop of its own. Its outputs are the result plus 0, 1, 2 and so on."""

    @tf.function(input_signature=[tf.TensorSpec([1], tf.int32, "source")])
    def signature(source):
        [result] = tf.while_loop(lambda n: n[0] < 100, lambda n: [step(n)], [source])
        return {name: result + i for i, name in enumerate(names)}

    return signature


def test_a_caller_that_names_no_signature_gets_the_default_text(tmp_path):
    signatures = {
        "alternatives": repeat(lambda n: n * 3, ["texts"]),
        "serving_default": repeat(lambda n: n * 2, ["text", "begin", "score", "tokens"]),
    }
    write_tflite(SimpleNamespace(weights=[]), signatures, path := tmp_path / "m.tflite", "none", {})
    model = Model.GetRootAs(content := path.read_bytes())
    start = np.frombuffer(content, np.uint8).ctypes.data
    buffers = filter(Buffer.DataLength, map(model.Buffers, range(model.BuffersLength())))
    assert {(buffer.DataAsNumpy().ctypes.data - start) % 16 for buffer in buffers} == {0}
    first = model.SignatureDefs(0)
    assert (first.SignatureKey(), first.SubgraphIndex()) == (b"serving_default", 0)
    assert model.Subgraphs(0).Name() == b"serving_default"

    interpreter, one = Interpreter(str(path)), np.int32([1])
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], one)
    interpreter.invoke()
    assert interpreter.get_tensor(interpreter.get_output_details()[0]["index"]) == [128]
    by_name = {name: interpreter.get_signature_runner(name)(source=one) for name in signatures}
    assert by_name == {
        "alternatives": {"texts": [243]},
        "serving_default": {"text": [128], "begin": [129], "score": [130], "tokens": [131]},
    }
