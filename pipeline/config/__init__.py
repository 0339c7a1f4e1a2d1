"""A run's typed config, and how it is put together from presets, files and options."""

from pipeline.config.loading import (
    check_bert_depth,
    dump_config,
    load_config,
    preset_names,
    read_config_file,
    read_preset,
)
from pipeline.config.overrides import Layer, parse_overrides
from pipeline.config.schema import RunConfig
from pipeline.config.validation import validate

__all__ = [
    "Layer",
    "RunConfig",
    "check_bert_depth",
    "dump_config",
    "load_config",
    "parse_overrides",
    "preset_names",
    "read_config_file",
    "read_preset",
    "validate",
]
