"""Putting a config together from layers: presets, files and options."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from beam_jobs.readers.limited_yaml import MOST_BYTES, load_yaml
from keras_copy.errors import InputError
from keras_copy.pretrained.description import check_depth, count_layers
from keras_copy.pretrained.piece_table import split_vectors
from keras_copy.settings import CUTTING_UNITS
from keras_copy.storage import migrations
from keras_copy.storage.files import check_version
from keras_copy.tasks.points.point_settings import check_architecture, check_decoding
from keras_copy.tasks.text_task import task_of
from keras_copy.text.vocabulary.targets import Targets
from pipeline.config.overrides import Layer, merge
from pipeline.config.schema import RunConfig
from pipeline.config.schema_files import schema_setting
from pipeline.config.validation import validate
from pipeline.exported_model import ExportedModel
from pipeline.own_heads import locate_head

FORMAT_VERSION = 2
PRESETS = Path(__file__).parent / "presets"
_PATHS = (
    ("init_from",),
    ("release", "repository"),
    *(("data", name) for name in ("train", "dev", "test", "must_pass", "unlabelled")),
    *(("data", name) for name in ("dictionary", "wordpieces")),
)


def load_config(*layers: Mapping[str, Any]) -> RunConfig:
    """Validate the layers, of which later ones win, over what `init_from` hands down."""
    content: Layer = {}
    for layer in layers:
        budget = layer.get("train")
        if isinstance(budget, Mapping) and "minutes" in budget and "steps" not in budget:
            layer = merge(layer, {"train": {"steps": None}})  # Or an earlier layer's steps win.
        if _given(layer, "model", "mechanism") and not _given(layer, "model", "decoder"):
            content = _for_the_search(content)
        content = merge(content, _anchor(layer, Path.cwd()))
    if isinstance(start := content.get("init_from"), str):
        content = merge(ExportedModel.find(start).architecture, content)
        if isinstance(content.get("data"), Mapping):  # These only give a model its beginning.
            content = merge(content, {"data": {"vectors": None, "wordpieces": None}})
    data = content.get("data") or {}
    if isinstance(data, Mapping) and not data.get("train"):
        raise InputError("No training data. Give --train FILE, or data.train in a --config file.")
    config = validate(RunConfig, content)
    if config.task == "text":
        task_of(config.text, Targets(), config.decode).check(config.model)
    else:
        check_architecture(config.task, config.model)
        check_decoding(config.decode)
        if config.data.vectors not in (None, "auto", "none") or config.model.pretrained:
            raise InputError("Point sets have no words. Drop data.vectors and model.pretrained.")
        if config.data.unlabelled or config.data.must_pass:
            raise InputError(
                "Point sets are labelled by a solver. Leave out --unlabelled and --must-pass."
            )
    _check_units(config)
    locate_head(config.model.mechanism)
    if config.init_from:
        ExportedModel.find(config.init_from).find_own_head()
    return config


def _given(layer: Mapping[str, Any], section: str, key: str) -> Any:
    return found.get(key) if isinstance(found := layer.get(section), Mapping) else None


def _for_the_search(content: Layer) -> Layer:
    """Naming a mechanism asks for the search, whatever an earlier layer has left open."""
    is_open = _given(content, "model", "decoder") in ("auto", "tagger")
    return merge(content, {"model": {"decoder": "gru"}}) if is_open else content


def check_bert_depth(config: RunConfig) -> None:
    """Refuse more `pretrained_layers` than the BERT has. It may ask the hub for one small file."""
    model = config.model
    if not model.pretrained or not model.pretrained_layers or config.init_from:
        return
    try:
        layers = count_layers(model.pretrained)
    except InputError:
        return  # A trained run no longer needs its BERT. A stage that does will say what is wrong.
    check_depth(model.pretrained_layers, layers or model.pretrained_layers)


def _check_units(config: RunConfig) -> None:
    data, unit = config.data, config.text.unit
    if data.wordpieces and unit != "wordpiece":
        raise InputError(f"data.wordpieces has no use with text.unit={unit}. Set it to wordpiece.")
    if data.dictionary and unit in CUTTING_UNITS:
        raise InputError(
            "data.dictionary translates whole words. Set text.unit to words or spaces."
        )
    if config.model.pretrained and config.train.distribute == "multi-worker":
        raise InputError("model.pretrained trains on one machine. Set train.distribute to none.")
    if config.model.pretrained and config.train.optimizer not in ("muon", "adamw"):
        raise InputError("model.pretrained trains with train.optimizer=muon or adamw.")
    if config.init_from:
        inherited = (
            ExportedModel.find(config.init_from).architecture.get("model", {}).get("pretrained")
        )
        if config.model.pretrained != inherited:
            raise InputError("init_from gives all weights. Leave out model.pretrained.")


def dump_config(config: RunConfig) -> str:
    """Every setting, as YAML that `read_config_file` takes."""
    content = {"format_version": FORMAT_VERSION, **config.model_dump(mode="json")}
    if isinstance(schema := content["decode"]["schema"], dict | list):
        # As text, for it may be nested more deeply than a config file may.
        content["decode"]["schema"] = json.dumps(schema, ensure_ascii=False)
    return yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=1000)


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def read_preset(name: str) -> Layer:
    if name not in preset_names():
        raise InputError(f"--preset {name} is unknown. Choose from {', '.join(preset_names())}.")
    return read_config_file(PRESETS / f"{name}.yaml")


def read_config_file(path: Path) -> Layer:
    """A YAML file's settings, with its relative paths taken from its own folder."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise InputError(
                f"{path} is larger than {MOST_BYTES >> 20} MiB, the limit of a config file. "
                "Give --config the settings, and --train the data."
            )
        content = load_yaml(data) or {}
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{path}, line {line}: {error.problem}. Mend the YAML there.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not text in UTF-8. Save it so.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold settings by section, such as `train: {{minutes: 5}}`.")
    version = content.pop("format_version", FORMAT_VERSION)
    check_version(version, FORMAT_VERSION, str(path))
    content = migrations.config(content, version)
    # A heading with nothing under it says nothing.
    content = {key: value for key, value in content.items() if value not in (None, {})}
    return _anchor(content, path.absolute().parent)


def _anchor(layer: Mapping[str, Any], folder: Path) -> Layer:
    """Make the layer's paths absolute, and read its schema, so it means the same from anywhere."""
    anchored = dict(layer)
    for *sections, name in _PATHS:
        holder = anchored.get(sections[0]) if sections else anchored
        path = holder.get(name) if isinstance(holder, Mapping) else None
        if isinstance(path, str) and path and "://" not in path:
            # A comma separates line-aligned files, unless it is part of a name.
            whole = sections != ["data"] or os.path.exists(folder / path)
            parts = [path] if whole else path.split(",")
            absolute = (os.path.abspath(folder / os.path.expanduser(part)) for part in parts)
            change = {name: ",".join(absolute)}
            anchored = merge(anchored, {sections[0]: change} if sections else change)
    vectors = _given(anchored, "data", "vectors")
    if isinstance(vectors, str) and vectors not in ("", "auto", "none") and "://" not in vectors:
        local = folder / os.path.expanduser(vectors)
        if local.exists() or split_vectors(vectors)[1]:
            anchored = merge(anchored, {"data": {"vectors": os.path.abspath(local)}})
    bert = _given(anchored, "model", "pretrained")
    if isinstance(bert, str) and bert and (local := folder / os.path.expanduser(bert)).is_dir():
        anchored = merge(anchored, {"model": {"pretrained": os.path.abspath(local)}})
    who = _given(anchored, "teacher", "name")
    is_free = isinstance(who, str) and who not in ("", "self", "none", *preset_names())
    if is_free and (local := folder / os.path.expanduser(str(who))).is_dir():
        anchored = merge(anchored, {"teacher": {"name": os.path.abspath(local)}})
    return _with_schema(anchored, folder)


def _with_schema(layer: Layer, folder: Path) -> Layer:
    decode, file = layer.get("decode"), _given(layer, "data", "schema_file")
    if not isinstance(decode, Mapping) or "schema" not in decode:
        return layer
    schema = decode["schema"]
    if isinstance(file, str) and schema is not None and (folder / file).is_file():
        schema = f"@{folder / file}"
    if isinstance(schema, str):
        schema, file = schema_setting(schema, folder)
    rest = {key: value for key, value in layer.items() if key != "decode"}
    return merge(rest, {"data": {"schema_file": file}}) | {"decode": {**decode, "schema": schema}}
