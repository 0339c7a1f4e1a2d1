import re
import tarfile
from pathlib import Path

import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from keras_copy.errors import InputError
from serving.export.warmup import WARMUP_FILE
from serving.server import tf_serving
from serving.server.settings import ModelChoice, ServerSettings


def parsed(path, choice):
    config = text_format.Parse(tf_serving.model_config(path, choice), ModelServerConfig())
    [model] = config.model_config_list.config
    return model


def test_the_model_config_parses_whatever_the_path_holds():
    path = '/models/茶 "x" \\ }\n'
    model = parsed(path, ModelChoice("titles", latest=2))
    assert (model.name, model.base_path, model.model_platform) == ("titles", path, "tensorflow")
    assert model.model_version_policy.latest.num_versions == 2


def test_chosen_versions_and_labels():
    model = parsed("/m", ModelChoice(versions=(3, 5), labels={"stable": 3}))
    assert model.model_version_policy.specific.versions == [3, 5]
    assert model.version_labels == {"stable": 3}
    with pytest.raises(InputError, match="Add --model-version 3"):
        ModelChoice(labels={"stable": 3})


def batching(**settings):
    config = tf_serving.batching_config(ServerSettings(**settings))
    return {name: int(value) for name, value in re.findall(r"(\w+) { value: (\d+) }", config)}


def test_the_smallest_batch_holds_new_and_released_warm_up_requests(toy_export, tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "releases/c18f159/hull.tar.xz") as archive:
        released = archive.extractfile(f"hull/run/export/{WARMUP_FILE}").read()
    (tmp_path / "released").write_bytes(released)
    records = tf.data.TFRecordDataset([toy_export / WARMUP_FILE, tmp_path / "released"])
    requests = [
        PredictionLog.FromString(r).predict_log.request for r in records.as_numpy_iterator()
    ]
    rows = max(len(tf.make_ndarray(x)) for request in requests for x in request.inputs.values())
    assert [batching(batch_rows=n)["max_batch_size"] for n in (1, 2, 9)] == [rows, rows, 9]


@pytest.mark.parametrize(
    ("pending", "rows", "batches"), [(256, 64, 4), (257, 64, 5), (1, 64, 1), (30, 1, 10)]
)
def test_the_queue_is_counted_in_batches(pending, rows, batches):
    assert batching(max_pending=pending, batch_rows=rows)["max_enqueued_batches"] == batches
