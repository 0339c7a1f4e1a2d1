import pytest
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from keras_copy.errors import InputError
from serving.server import tf_serving
from serving.server.settings import ModelChoice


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
