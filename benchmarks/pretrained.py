"""A pretrained encoder against the default model from scratch, in the same time.

    python benchmarks/pretrained.py --data DATA [--out runs/pretrained] [--minutes 45] [SET]...

The two train side by side, on one core each. It goes on from runs that are already there. The
figures go into docs/results.md, and the exit status is 1 if a target is missed.
"""

import json
import subprocess
from pathlib import Path

from data_sets import file_options

PRESETS = {"rewrite_zh": "bert-multilingual", "reuters_headline": "minilm"}
LEAST_GAIN, LEAST_SCORE = 3, {"rewrite_zh": 69}


def compare(data: Path, out: Path, minutes: float, name: str, *variants: str) -> list[dict]:
    """The test figures of each variant, which is trained unless it has been."""
    command = ["keras-copy", "compare", *file_options(data / name), f"--out={out / name}", "--json"]
    specs = [f"--variant={variant} train.minutes={minutes}" for variant in variants]
    return json.loads(subprocess.check_output([*command, *specs]))["splits"]["test"]
