"""Calling a file whose signatures are the SavedModel's own, for a batch of one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from serving.runtime.predictor import Arrays


class Caller:
    """`runners` are LiteRT's, by the names of their signatures."""

    def __init__(self, runners: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
        self.runners, self.signatures = runners, set(runners)

    def __call__(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        return self.runners[signature](**inputs)
