"""What a release's docs showed, and its settings, commands, flags and routes, are still there.

A setting may go only if stored files that name it still open, and the changelog says so.
"""

import runpy
from pathlib import Path

import pytest

from keras_copy.storage.migrations import REMOVED_SETTINGS

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(HERE.parents[1] / "scripts" / "public_surface.py"))


def test_everything_that_was_released_is_still_there(script, unpack):
    unpack("c18f159/recurrent")
    Path("run/serving/1/assets.extra/tf_serving_warmup_requests").unlink()  # It takes seconds.
    files = HERE.glob("*/surface.txt")
    released = {line for file in files for line in file.read_text().splitlines()}
    assert "keras_copy:fit" in released
    removed = {f"setting {name}" for name in REMOVED_SETTINGS}
    released = {line for line in released if line.partition("=")[0] not in removed}
    released ^= {
        f"command explain requires ({x})" for x in ("model, out", "model")
    }  # Less is fine.
    shown = script["SHOWN"].strip().splitlines()
    assert sorted({*released, *shown} - {*script["surface"](Path("run"))}) == []


@pytest.mark.parametrize("name", REMOVED_SETTINGS)
def test_the_changelog_names_each_removed_setting(name):
    assert f"`{name}`" in (HERE.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "line",
    [
        "serving:unload",
        "serving.nowhere:load",
        "serving:Token.colour",
        "serving:Nothing.text",
        "serving:load()",
        "serving:load(path, colour=)",
    ],
)
def test_a_missing_name_or_a_call_that_does_not_fit_is_noticed(script, line):
    assert not script["works"](line)
