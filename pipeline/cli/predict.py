"""`keras-copy predict`: run a model in this process."""

from pipeline.cli.inputs import AsJson, Input, Source, Texts
from pipeline.cli.models import Engine, Model, ModelCall, Overrides
from pipeline.cli.output import print_predictions
from pipeline.console import native_logs_hidden


def predict(
    model: Model,
    texts: Texts = None,
    input: Input = None,
    source: Source = None,
    as_json: AsJson = False,
    overrides: Overrides = None,
    engine: Engine = "auto",
) -> None:
    """Print a model's output for each text, one line each."""
    call = ModelCall(model, source, overrides)
    batches = call.read_batches(texts, input)
    with native_logs_hidden():
        predictor = call.load(engine)
        for batch in batches:
            print_predictions(call.task.predict(predictor, batch), as_json)
