from types import SimpleNamespace

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Buffer, Model

from keras_copy.ops.tensors import log_chances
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


def test_the_log_probabilities_of_a_very_sure_choice_do_not_overflow(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([4], name="logits")])
    def signature(logits):
        return dict(zip(("yes", "no"), log_chances(logits), strict=True))

    path, logits = tmp_path / "m.tflite", np.float32([-200, -1, 60, 200])
    write_tflite(SimpleNamespace(weights=[]), {"serving_default": signature}, path, "none", {})
    found = Interpreter(str(path)).get_signature_runner()(logits=logits)
    np.testing.assert_allclose(found["yes"], [-80, -1.3133, 0, 0], atol=1e-3)
    np.testing.assert_allclose(found["no"], [0, -0.3133, -60, -80], atol=1e-3)
