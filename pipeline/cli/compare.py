"""`keras-copy compare`: several configs and seeds on the same data."""

from typing import Annotated

import typer

from keras_copy.storage.files import local_path
from pipeline.cli import ready_for_training
from pipeline.cli.config_options import Out, RunOptions, with_run_options
from pipeline.cli.output import json_line, print_table
from pipeline.own_heads import trust_heads


@with_run_options("mechanism", "init_from", "unlabelled", "teacher")
def compare(
    options: RunOptions,
    out: Out,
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
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Compare several configs and seeds. They share records, and are tested by a bootstrap."""
    local_path(out, "--out")

    from pipeline import comparison
    from pipeline.config import check_bert_depth

    trust_heads(" ".join(variants or ()).split())
    configs = comparison.variant_configs(options.layers(), variants)
    for config in configs.values():
        check_bert_depth(config)
    ready_for_training(*configs.values())
    result = comparison.compare(out, configs, seeds, options.beam)
    if as_json:
        print(json_line(result))
        return
    print_table(*comparison.table(result), labels=2)
    print(
        f"Means over {seeds} seed{'s, ± their standard deviation' if seeds > 1 else ''}. The "
        f"difference is in {result['metric']}, from the first variant, with its 95% interval by a "
        "paired bootstrap over rows."
    )
