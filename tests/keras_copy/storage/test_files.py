from pathlib import Path

import pytest

from keras_copy.errors import InputError
from keras_copy.storage import files as artifacts


@pytest.mark.parametrize("value", ["gs://bucket/run", Path("gs://bucket/run")])
def test_a_url_is_no_local_path(value):
    with pytest.raises(InputError, match=r"--out must be a path .* gs://bucket/run is a URL"):
        artifacts.local_path(value, "--out")


@pytest.mark.parametrize("value", ["run", "C:/runs/a", "runs/10:30/a", "./gs:/a", "a:b.csv"])
def test_a_path_with_a_colon_is_local(value):
    assert artifacts.local_path(value, "--out") == Path(value)


@pytest.mark.parametrize("writer", [artifacts.atomic_file, artifacts.atomic_directory])
def test_nothing_is_written_for_a_url(writer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is a URL"), writer("s3://bucket/model"):
        pass
    assert not list(tmp_path.iterdir())
