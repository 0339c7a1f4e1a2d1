"""Run folders that released commits wrote. scripts/freeze_release.py builds them."""

import tarfile
from pathlib import Path

import pytest

from keras_copy.pretrained import hub


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Unpacks `COMMIT/NAME`, and makes it the current folder, and its `hub` all of the hub."""

    def unpack(name):
        with tarfile.open(Path(__file__).parent / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        monkeypatch.chdir(folder := tmp_path / Path(name).name)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    yield unpack
    hub.download.cache_clear()
