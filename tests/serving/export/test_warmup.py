import numpy as np
import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from keras_copy.errors import InputError
from serving.export.warmup import replay_warmup, write_warmup
from serving.runtime.session import SessionEngine


def requests(folder):
    records = tf.data.TFRecordDataset(str(folder / "assets.extra/tf_serving_warmup_requests"))
    return [PredictionLog.FromString(r).predict_log.request for r in records.as_numpy_iterator()]


def test_each_signature_has_a_request_that_runs(toy_export):
    names = [request.model_spec.signature_name for request in requests(toy_export)]
    assert names == ["about", "provenance", "serving_default"]
    assert replay_warmup(SessionEngine(toy_export), toy_export) == 3


def test_point_models_get_distinct_points_and_their_count(toy_points_export):
    [request] = requests(toy_points_export)
    points, count = (tf.make_ndarray(request.inputs[key]) for key in ("points", "count"))
    assert (points.dtype, count.dtype) == (np.float32, np.int32)
    assert [len(np.unique(row, axis=0)) for row in points] == count.tolist()
    assert replay_warmup(SessionEngine(toy_points_export), toy_points_export) == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda x: x * np.nan, "NaN"), (lambda x: tf.tile(x, [2]), "not one row for each input")],
)
def test_replay_notices_bad_outputs(spoil, message, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.float32, "x")])
    def function(x):
        return {"score": spoil(x)}

    tf.saved_model.save(tf.Module(), str(tmp_path), {"serving_default": function})
    write_warmup(tmp_path)
    with pytest.raises(InputError, match=message):
        replay_warmup(SessionEngine(tmp_path), tmp_path)
