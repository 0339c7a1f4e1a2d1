"""Run folders that released commits wrote. scripts/freeze_release.py builds them."""

import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Unpacks `COMMIT/NAME`, and makes it the current folder."""

    def unpack(name):
        with tarfile.open(Path(__file__).parent / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        monkeypatch.chdir(tmp_path / Path(name).name)

    return unpack
