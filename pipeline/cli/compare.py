"""`keras-copy compare`: several configs and seeds on the same data."""

from typing import Annotated

import typer

from keras_copy.artifacts import local_path
from pipeline.cli import config_options as option
from pipeline.cli import ready_for_precision
from pipeline.cli.inputs import Source
from pipeline.cli.output import json_line, print_table
from pipeline.own_heads import trust_heads


def compare(
    out: option.Out,
    train: Annotated[str | None, typer.Option(metavar="FILE", help="Training pairs.")] = None,
    dev: option.Dev = None,
    test: option.Test = None,
    source: Source = None,
    target: option.Target = None,
    variants: Annotated[
        list[str] | None,
        typer.Option(
            "--variant",
            "--mechanism",
            metavar="SPEC",
            help="Mechanisms, presets, YAML files and KEY=VALUE, separated by spaces, or "
            "`default`. Repeatable; the first is the baseline. By default, every mechanism.",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Runs of each variant.")] = 1,
    presets: option.Presets = None,
    minutes: option.Minutes = None,
    steps: option.Steps = None,
    schema: option.SchemaFile = None,
    files: option.ConfigFiles = None,
    overrides: option.Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    beam_options: option.BeamOptions = None,
) -> None:
    """Compare several configs and seeds. They share records, and are tested by a bootstrap."""
    local_path(out, "--out")

    from pipeline.config import check_bert_depth
    from pipeline.stages import comparison

    beam = option.checked_beam_options(beam_options)
    named = {
        "data.train": train,
        "data.dev": dev,
        "data.test": test,
        "read.source": source,
        "read.target": target,
        "train.minutes": minutes,
        "train.steps": steps,
        "decode.schema": schema,
    }
    trust_heads([*" ".join(variants or ()).split(), *(overrides or ())])
    layers = option.config_layers(presets, files, named, overrides)
    configs = comparison.variant_configs(layers, variants)
    for config in configs.values():
        check_bert_depth(config)
    ready_for_precision(*(config.train.precision for config in configs.values()))
    result = comparison.compare(out, configs, seeds, beam)
    if as_json:
        print(json_line(result))
        return
    print_table(*comparison.table(result), labels=2)
    print(
        f"Means over {seeds} seed{'s, ± their standard deviation' if seeds > 1 else ''}. The "
        f"difference is in {result['metric']}, from the first variant, with its 95% interval by a "
        "paired bootstrap over rows."
    )
