import pytest
import tensorflow as tf
import tensorflow_text as text
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_copy.errors import InputError
from serving.export.op_check import check_ops


def save(function, folder):
    traced = tf.function(function, input_signature=[tf.TensorSpec([None], tf.string, "source")])
    tf.saved_model.save(tf.Module(), str(folder), {"serving_default": traced})
    return folder


def python_callback(source):
    return {"text": tf.py_function(lambda s: s, [source], tf.string)}


def compiled(source):
    return {"length": tf.function(lambda n: n * 2, jit_compile=True)(tf.strings.length(source))}


def new_text_op(source):
    return {"bits": text.utf8_binarize(source)}


def ragged(source):
    return {"words": tf.strings.split(source)}


def scalar(source):
    return {"rows": tf.size(source)}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (python_callback, "EagerPyFunc calls back into Python"),
        (compiled, "needs XLA"),
        (new_text_op, "Utf8Binarize is not linked"),
        (ragged, "output words of the signature serving_default is ragged"),
        (scalar, "output rows of the signature serving_default cannot be batched"),
    ],
)
def test_what_tensorflow_serving_cannot_run_is_refused(function, message, tmp_path):
    with pytest.raises(InputError, match=message):
        check_ops(save(function, tmp_path))


def test_one_cudnn_op_inside_a_function_spoils_a_good_export(toy_export, tmp_path):
    check_ops(toy_export)
    saved = SavedModel.FromString((toy_export / "saved_model.pb").read_bytes())
    saved.meta_graphs[0].graph_def.library.function[0].node_def.add(op="CudnnRNNV3")
    (tmp_path / "saved_model.pb").write_bytes(saved.SerializeToString())
    with pytest.raises(InputError, match="CudnnRNNV3 runs on NVIDIA GPUs only"):
        check_ops(tmp_path)
