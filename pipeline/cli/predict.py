"""`keras-copy predict`: run a model in this process."""

from pathlib import Path
from typing import Annotated, Any

import typer

from keras_copy.errors import InputError
from pipeline.cli.inputs import AsJson, Input, Source, Texts
from pipeline.cli.output import native_logs_hidden, print_predictions

Model = Annotated[
    Path, typer.Argument(help="A run folder (its served version), a SavedModel or a .tflite file.")
]


def predict(
    model: Model,
    texts: Texts = None,
    input: Input = None,
    source: Source = None,
    as_json: AsJson = False,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A decode or read setting. Repeatable."),
    ] = None,
) -> None:
    """Print a model's output for each text, one line each."""
    import serving
    from pipeline.exports import Export
    from pipeline.stages.task import get_task
    from serving.about import read_about
    from serving.repository import resolve

    decode, reading = _parse_settings(overrides or [])
    if source:
        reading["source"] = source
    path = model if model.is_file() or model.suffix == ".tflite" else resolve(model)
    about = read_about(path)
    task = get_task(about["task"])
    sources = task.read_inputs(texts, input, reading, about)
    if decode and path.is_dir():
        Export(path).find_own_head()
    with native_logs_hidden():
        predictor = serving.load(path, decode or None)  # Last, so that a mistake shows at once.
        print_predictions(task.predict(predictor, sources), as_json)


def _parse_settings(overrides: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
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
