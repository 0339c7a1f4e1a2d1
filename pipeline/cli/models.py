"""The model that a command is given, and the settings that may still change for it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import serving
from keras_copy.errors import InputError
from pipeline.cli.inputs import is_typed
from pipeline.console import say
from pipeline.exported_model import ExportedModel
from pipeline.own_heads import take_heads
from pipeline.tasks import task_for_export
from serving.repository import resolve
from serving.runtime import EngineName
from serving.runtime.metadata import read_metadata, takes_text

Model = Annotated[
    Path, typer.Argument(help="A run folder (its served version), a SavedModel or a .tflite file.")
]
ModelFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A run folder, a repository or a SavedModel.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A decode or read setting. Repeatable."),
]

Engine = Annotated[
    EngineName,
    typer.Option(help="auto takes LiteRT wherever it gives what TensorFlow does."),
]


class ModelCall:
    """Checks all that it can without TensorFlow, so that a mistake shows at once."""

    def __init__(
        self,
        model: Path,
        columns: Sequence[str] | None = None,
        overrides: Sequence[str] | None = None,
    ) -> None:
        self._decode, self._reading = _parse_settings(take_heads(overrides))
        if columns:
            self._reading["source"] = columns
        self.path = model if model.is_file() or model.suffix == ".tflite" else resolve(model)
        self.metadata = read_metadata(self.path)
        self.task = task_for_export(self.metadata)

    def require_text(self, remedy: str) -> None:
        if not takes_text(self.metadata):
            raise InputError(f"{self.path} is a model of point sets. {remedy}")

    def tell_of_a_newer_model(self) -> None:
        """After a refusal or a rollback, a run's newest export is not the served one."""
        newest = ExportedModel(self.path.parent.parent / "export")
        if (
            self.path.name.isdigit()
            and newest.keras_file.exists()
            and newest.id != self.metadata.get("id")
        ):
            say(f"This is the served version. The run's newest model is {newest.folder}.")

    def read(self, texts: Sequence[str] | None, input: str | None) -> Iterator[str]:
        return self.task.read_inputs(texts, input, self._reading)

    def read_batches(
        self, texts: Sequence[str] | None, input: str | None
    ) -> Iterable[Iterable[str]]:
        """All sources as one stream, but typed ones alone, so that each is answered at once."""
        sources = self.read(texts, input)
        return ([text] for text in sources) if is_typed(texts, input) else [sources]

    def load(self, engine: EngineName = "auto") -> Any:
        if self._decode and self.path.is_dir():
            ExportedModel(self.path).find_own_head()
        return serving.load(self.path, self._decode or None, engine)


def _parse_settings(overrides: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `decode` and the `read` settings that were given."""
    if not overrides:
        return {}, {}
    from pipeline.config import RunConfig, parse_overrides, validate
    from pipeline.config.schema import PredictConfig

    layer = parse_overrides(overrides, RunConfig)
    for section in layer.keys() & RunConfig.model_fields.keys() - PredictConfig.model_fields.keys():
        raise InputError(
            f"--set {section}: only decode and read settings apply to a trained model."
        )
    settings = validate(PredictConfig, layer).model_dump(exclude_unset=True)
    return settings.get("decode", {}), settings.get("read", {})
