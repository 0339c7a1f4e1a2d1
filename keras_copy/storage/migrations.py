"""Every change to a stored format. A reader passes what it has parsed through one function here,
and all other code knows today's format alone. Imports only the standard library.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Content = dict[str, Any]

ADDED_SETTINGS: Content = {
    "model.feed_forward": False,
    "model.repeats": False,
    "model.head_reads_input": False,
    "model.selection_loss": 0.0,
    "model.language_loss": 0.0,
}
"""What was in effect before a setting existed, where that is not its default."""
REMOVED_SETTINGS: Content = {"decode.spans": True}
"""Settings that are gone, with the default that each had."""

_SIGNALS = "probability margin spelled weakest length loop cut truncated rarity"
_IN_FIRST_NAMES = {
    "text": "max_source_tokens max_target_tokens keep max_token_length",
    "points": "features order size layers",
    "model": "mechanism embedding_size encoder encoder_size encoder_layers self_attention_layers "
    "decoder decoder_size decoder_layers bridge attention attention_size feeding selective_read "
    "match_features token_features coverage copy_scores head_size head_activation generate "
    "spelling dropout hide swap",
    "train": "minutes steps seed batch_size batch_tokens optimizer learning_rate warmup_steps "
    "decay_from weight_decay clip_norm label_smoothing average coverage_weight coverage_from "
    "validations average_weights distribute",
}
_IN_LATER_NAMES = {
    "text": "unit ngram_buckets",
    "model": "pretrained pretrained_layers frozen_layers feed_forward repeats head_reads_input "
    "selection_loss language_loss",
    "train": "pretrained_learning_rate xla precision",
}


def settings(section: str, stored: Mapping[str, Any]) -> Content:
    """One section of settings that was stored in full."""
    return _without_removed(section, {**_of_section(section, ADDED_SETTINGS), **stored})


def config(content: Content, version: int) -> Content:
    """A config file, which may name only some settings."""
    migrate = settings if version == 1 else _without_removed
    return {key: migrate(key, x) if isinstance(x, dict) else x for key, x in content.items()}


def earlier_defaults(stored: Mapping[str, Any]) -> Content:
    """The settings of a run folder's config that were the defaults when it was made. It keeps
    them, and so its checkpoints, under a command that does not name them."""
    model = stored.get("model", {})
    mechanism = model.get("mechanism")
    was_default = mechanism == "pointer-generator" and model.get("decoder") != "auto"
    return {"model": {"mechanism": mechanism}} if was_default else {}


def model(stored: Content) -> Content:
    """The config in a `.keras` file."""
    calibration = json.loads(stored.get("confidence", "{}"))
    for factor in calibration.get("factors", ()):
        if isinstance(factor["weights"], list):
            factor["weights"] = dict(zip(_SIGNALS.split(), factor["weights"], strict=True))
    sections = {"settings": "model", "text": "text", "points": "points"}
    migrated = {key: settings(name, stored[key]) for key, name in sections.items() if key in stored}
    return stored | migrated | {"confidence": json.dumps(calibration)}


def vocabulary(stored: Content) -> Content:
    absent = ("target_kind", "target_note", "schema", "habits", "bert", "vectors", "numbers")
    return dict.fromkeys(absent) | {"cut_sources": True} | stored


def metadata(stored: Content, splitting: Callable[[Content], Content]) -> Content:
    """What an export says about itself. `splitting` gives that key from an editor's "habits"."""
    if "habits" in stored and "splitting" not in stored:
        stored = stored | {"splitting": splitting(stored["habits"])}
    sections: Content = {
        x: settings(x, stored[x]) for x in ("decode", "text", "read") if x in stored
    }
    if architecture := stored.get("architecture"):
        sections["architecture"] = config(architecture, version=1)
    if stored.get("task") != "text":
        return (
            {"task_name": "points", "target_kind": stored.get("task"), "confidence": None}
            | stored
            | sections
        )
    is_parsed = stored.get("schema") or stored.get("decode", {}).get("pattern")
    name = "editing" if "habits" in stored else "extraction" if is_parsed else "free_text"
    unfitted = {"rows": 0, "right": 0, "threshold": None}
    kind = "json" if stored.get("schema") else None
    absent = {"task_name": name, "target_kind": kind, "confidence": unfitted, "schema": None}
    return absent | stored | sections


def prepare_report(stored: Content, kind_of_dev: Callable[[], str]) -> Content:
    """`kind_of_dev` tells what the targets of the dev rows beside it are."""
    return stored | {"target_kind": stored.get("target_kind") or kind_of_dev()}


def stamp(stage: str, stored: Content, defaults: Mapping[str, Any]) -> Content:
    """What a stage read and wrote. `defaults` has each of today's settings, by name."""
    result = stored["result"]
    if stage == "prepare":
        firsts = {"text": "rougeL", "tsp": "gap"}
        result = {"metric": firsts.get(stored["inputs"]["task"], "accuracy")} | result
        defaults = {"the decoder": "auto", "the vectors": "auto", **defaults}
    return stored | {"inputs": stage_inputs(stored["inputs"], defaults), "result": result}


def stage_inputs(stored: Mapping[str, Any], defaults: Mapping[str, Any]) -> Content:
    """With each setting that is newer than they are, as it was in effect then."""
    no_file = {"data.vectors": None}  # As an input, it is a file's digest.
    return {**defaults, **no_file, **ADDED_SETTINGS, **stored}


def unlisted_checkpoint_inputs(inputs: Mapping[str, Any]) -> Iterator[Content]:
    """A folder of checkpoints once did not list its inputs, and was only named by their digest.
    These are today's `inputs` as each such release would have had them."""
    inputs = {**REMOVED_SETTINGS, **inputs}
    first = {"init_from", "the records", "the head's code", *_names(_IN_FIRST_NAMES)}
    later = {*first, "data.vectors", "the BERT", "teacher.name", *_names(_IN_LATER_NAMES)}
    later |= {key for key in ("text.editing", "train.most_steps", "the labels") if inputs.get(key)}
    for names in (first, later):
        yield {key: value for key, value in inputs.items() if key in names}


def metrics(stored: Content) -> Content:
    """`metrics.json`."""
    absent = dict.fromkeys(("confidence", "warning", "labels", "shown", "must_pass", "to_check"))
    return absent | {"intervals": {}, "next_steps": [], "verdict": []} | stored


def _without_removed(section: str, stored: Mapping[str, Any]) -> Content:
    removed = _of_section(section, REMOVED_SETTINGS)
    return {key: value for key, value in stored.items() if key not in removed}


def _of_section(section: str, by_name: Mapping[str, Any]) -> Content:
    parts = ((*name.split("."), value) for name, value in by_name.items())
    return {key: value for within, key, value in parts if within == section}


def _names(by_section: Mapping[str, str]) -> list[str]:
    return [f"{section}.{key}" for section, keys in by_section.items() for key in keys.split()]
