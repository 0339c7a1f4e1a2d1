"""What a release's docs showed, and its settings, commands, flags and routes, are still there."""

import runpy
from pathlib import Path

import pytest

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
    shown = script["SHOWN"].strip().splitlines()
    assert sorted({*released, *shown} - {*script["surface"](Path("run"))}) == []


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
