"""Names, signatures, settings, commands, flags and routes may only be added to."""

import runpy
from pathlib import Path

HERE = Path(__file__).parent


def test_everything_that_was_released_is_still_there(unpack):
    unpack("c18f159/recurrent")
    Path("run/serving/1/assets.extra/tf_serving_warmup_requests").unlink()  # It takes seconds.
    script = runpy.run_path(str(HERE.parents[1] / "scripts" / "public_surface.py"))
    released = {
        line for file in HERE.glob("*/surface.txt") for line in file.read_text().split("\n")
    }
    assert len(released) > 1000
    assert sorted(released - {"", *script["surface"](Path("run"))}) == []
