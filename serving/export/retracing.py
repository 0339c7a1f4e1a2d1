"""An export's signatures, made again from its weights with other search settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from keras_copy.errors import InputError
from keras_copy.inference.writer import Writer
from keras_copy.points.solver import Solver
from keras_copy.saving import load_model
from keras_copy.settings import DecodeSettings
from serving.export.points import solve_signature
from serving.export.saved_model import describe
from serving.export.signatures import text_signatures
from serving.runtime.metadata import KERAS_FILE
from serving.runtime.predictor import Arrays


class RetracedModel:
    """An `Engine` that runs them without writing a SavedModel."""

    batched = True

    def __init__(self, folder: Path, metadata: dict[str, Any], changes: Mapping[str, Any]) -> None:
        try:
            decode = DecodeSettings(**{**metadata["decode"], **changes})
        except ValidationError as error:
            faults = (
                f"{'.'.join(['decode', *map(str, x['loc'])])}: {x['msg']}" for x in error.errors()
            )
            raise InputError(f"The decode settings are not valid. {'; '.join(faults)}") from None
        model = load_model(folder / KERAS_FILE)
        self.metadata = metadata | {"decode": decode.model_dump(mode="json")}
        if metadata["task"] == "text":
            writer = Writer(model, decode)
            self.metadata = describe(writer, metadata)
            self.signatures = text_signatures(writer, self.metadata)
        else:
            solver = Solver(model, decode, metadata["max_points"])
            self.signatures = {"serving_default": solve_signature(solver)}

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        return {name: x.numpy() for name, x in self.signatures[signature](**inputs).items()}
