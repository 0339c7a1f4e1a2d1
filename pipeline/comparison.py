"""Training variants of a config on shared records, and testing how they differ."""

import gc
import os
import re
import shlex
import shutil
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from keras_copy.errors import InputError
from keras_copy.settings import MECHANISMS
from keras_copy.storage.files import atomic_directory, write_json
from pipeline import config as configs
from pipeline.config import Layer, RunConfig
from pipeline.console import say
from pipeline.run_folder.fingerprints import digest_value
from pipeline.run_folder.run import Run, locked
from pipeline.stages.evaluate import read_metrics, read_outputs
from pipeline.stages.prepare import Prepare
from pipeline.stages.runner import run_stages
from pipeline.stages.scoring import release_metric, scored_rows
from pipeline.tasks.task import Split
from pipeline.teachers.checks import check_teacher

FORMAT_VERSION = 1
_BASELINE_FIRST = ("none", *(name for name in MECHANISMS if name != "none"))


def variant_configs(common: Sequence[Layer], specs: Sequence[str] | None) -> dict[str, RunConfig]:
    """Each variant's config, by its spec. All are validated before any is trained."""
    if not specs:  # A pointer cannot write the keys of a schema.
        has_schema = configs.load_config(*common).decode.schema not in (None, "none")
        specs = [name for name in _BASELINE_FIRST if name != "pointer" or not has_schema]
    if len(set(specs)) < len(specs):
        raise InputError("A --variant is given twice. For repeated runs, use --seeds.")
    variants = {}
    for spec in specs:
        try:
            layers = [_layer(word) for word in shlex.split(spec)]
            variants[spec] = configs.load_config({"export": {"tflite": False}}, *common, *layers)
            check_teacher(variants[spec])
        except ValueError as error:
            raise InputError(f"--variant {spec!r}: {error}") from None
    first = variants[specs[0]]
    for spec, config in variants.items():
        if _scoring(config) != _scoring(first):
            raise InputError(
                f"--variant {spec!r} changes the task, the measure or the rows that are scored. "
                "Give those settings outside --variant."
            )
    return variants


def compare(
    folder: Path, variants: Mapping[str, RunConfig], seeds: int, beam_options: Sequence[str] = ()
) -> dict[str, Any]:
    """Run what has not been run yet, and write and return the content of comparison.json."""
    runs = {
        spec: [
            Run(folder / _slug(spec) / f"seed-{c.train.seed}", c, answers_folder=folder)
            for c in _seeded(config, seeds)
        ]
        for spec, config in variants.items()
    }
    first = next(iter(runs.values()))[0]
    with locked(folder):
        for seed in range(seeds):  # Seeds outermost, so that an early stop has every variant.
            for spec, group in runs.items():
                say(f"compare: {spec}, seed {group[seed].config.train.seed}")
                _share_records(folder, group[seed], beam_options)
                _train_afresh(group[seed])
        metric = release_metric(first)
        splits = {split: _summarise(runs, split, metric) for split in scored_rows(first)}
        result = {"metric": metric, "seeds": seeds, "splits": splits}
        write_json(folder / "comparison.json", result, FORMAT_VERSION)
    return result


def table(result: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and rows that show `compare`'s result."""
    entries = [(split, entry) for split, group in result["splits"].items() for entry in group]
    names = list(dict.fromkeys(name for _, entry in entries for name in entry["scores"]))
    rows = []
    for split, entry in entries:
        counts = f"{entry['parameters']:,}", f"{statistics.mean(entry['steps']):,.0f}"
        scores = [_mean_and_spread(entry["scores"].get(name, [])) for name in names]
        test = ["", ""]
        if gain := entry["difference"]:
            interval = f"{gain['mean']:+.2f} [{gain['low']:+.2f}, {gain['high']:+.2f}]"
            test = [interval, f"{gain['p_value']:.3f}"]
        rows.append([split, entry["variant"], *counts, *scores, *test])
    return ["split", "variant", "parameters", "steps", *names, "difference", "p"], rows


def _layer(word: str) -> Layer:
    if "=" in word:
        return configs.parse_overrides([word], RunConfig)
    if word.endswith((".yaml", ".yml")):
        return configs.read_config_file(Path(word))
    if word in MECHANISMS or ":" in word:
        return {"model": {"mechanism": word}}
    if word in configs.preset_names():
        return configs.read_preset(word)
    if word != "default":
        choices = ", ".join(["default", *MECHANISMS, *configs.preset_names()])
        raise InputError(f"{word} is unknown. Give KEY=VALUE, a YAML file, or one of {choices}.")
    return {}


def _scoring(config: RunConfig) -> tuple[Any, ...]:
    """What decides the rows that are scored, and the measure."""
    data = config.data
    # Without a dev file, the sources decide which rows are held out.
    read = config.read.model_dump(exclude={"source", "joiner"} if data.dev else set())
    files = data.dev or data.train, data.test
    return config.task, files, read, config.evaluate, config.release.metric


def _seeded(config: RunConfig, count: int) -> list[RunConfig]:
    content = config.model_dump(mode="json", exclude_unset=True)
    seeds = range(config.train.seed, config.train.seed + count)
    return [configs.load_config(content, {"train": {"seed": seed}}) for seed in seeds]


def _slug(spec: str) -> str:
    """A folder name that no other spec has."""
    plain = re.sub(r"[^\w.=-]+", "_", spec)[:60].strip(".")
    return spec if spec in MECHANISMS else f"{plain}-{digest_value(spec)[:6]}"


def _share_records(folder: Path, run: Run, beam_options: Sequence[str]) -> None:
    """Prepare once for all runs with the same data settings, and link the records into `run`."""
    inputs = Prepare(run).inputs()
    if Prepare(run).why_stale(inputs) is None:
        return
    shared = Run(folder / "prepared" / digest_value(inputs)[:12], run.config, beam_options)
    run_stages(shared, ["prepare"])
    with locked(run.folder):
        with atomic_directory(run.records) as scratch:
            shutil.copytree(shared.records, scratch, copy_function=_link, dirs_exist_ok=True)
        run.write_stamp("prepare", shared.finished("prepare"))


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system has hard links.
        shutil.copy2(source, target)


def _train_afresh(run: Run) -> None:
    """Neither the import nor an earlier model's graphs may weigh on one variant's minutes."""
    import keras

    keras.backend.clear_session()
    gc.collect()
    run_stages(run, ["train", "export", "evaluate"], show_checks=False)


def _summarise(runs: Mapping[str, list[Run]], split: Split, metric: str) -> list[dict[str, Any]]:
    from pipeline.metrics import paired_bootstrap

    entries, baseline = [], None
    for spec, group in runs.items():
        rows, task = scored_rows(group[0])[split], group[0].task
        by_seed = [task.row_scores(read_outputs(run, split), rows)[metric] for run in group]
        by_row = np.mean(by_seed, axis=0)
        metrics = [read_metrics(run) for run in group]
        # A seed that an earlier release scored lacks the newer scores.
        names = [name for name in metrics[0][split] if all(name in m[split] for m in metrics)]
        entries.append(
            {
                "variant": spec,
                "runs": [str(run.folder) for run in group],
                "parameters": metrics[0]["parameters"],
                "steps": [m["steps"] for m in metrics],
                "scores": {name: [m[split][name] for m in metrics] for name in names},
                "difference": None
                if baseline is None
                else asdict(paired_bootstrap(by_row, baseline)),
            }
        )
        baseline = by_row if baseline is None else baseline
    return entries


def _mean_and_spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.2f}" if values else ""
    return f"{statistics.mean(values):.2f} ±{statistics.stdev(values):.2f}"
