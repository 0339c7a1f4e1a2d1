import pytest

from tests.s3_server import bucket, s3_server  # noqa: F401


@pytest.fixture
def export(tmp_path):
    """Makes a folder that looks like a SavedModel, with `content` in each of its files."""

    def make(content):
        folder = tmp_path / "exports" / content
        (folder / "variables").mkdir(parents=True, exist_ok=True)
        for name in ("fingerprint.pb", "saved_model.pb", "variables/data"):
            (folder / name).write_text(content)
        return folder

    return make


@pytest.fixture
def unverified(monkeypatch):
    monkeypatch.setattr("serving.repository.verify", lambda folder: None)
