import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from keras_copy.tasks.graph import signature
from serving.export.tflite import write_tflite

SLICES = {
    "first": np.s_[None],
    "inner": np.s_[:, None],
    "last": np.s_[..., None],
    "several": np.s_[None, :, None, ..., None],
    "behind": np.s_[..., None, :, None],
}
STEPPED = {"stepped": np.s_[::2, None], "cut": np.s_[1:, None], "picked": np.s_[0, None]}


def test_new_axes_convert_where_two_sizes_are_unknown_and_other_slices_stay(tmp_path):
    @signature(tf.TensorSpec([4, 3], tf.int32, "x"))
    def slices(x):
        unknown = x[: x[0, 2], : x[1, 0]]
        return {k: unknown[s] for k, s in SLICES.items()} | {k: x[s] for k, s in STEPPED.items()}

    write_tflite(keras.Model(), {"serving_default": slices}, tmp_path / "m.tflite", "none", {})
    x = np.arange(12, dtype="int32").reshape(4, 3)
    found = Interpreter(str(tmp_path / "m.tflite")).get_signature_runner()(x=x)
    expected = {k: x[:2, :3][s] for k, s in SLICES.items()} | {k: x[s] for k, s in STEPPED.items()}
    assert {k: v.tolist() for k, v in found.items()} == {k: v.tolist() for k, v in expected.items()}
