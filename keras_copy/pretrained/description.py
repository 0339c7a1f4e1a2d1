"""What a model must know of a BERT, besides its weights. Imports no TensorFlow."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from keras_copy.errors import InputError
from keras_copy.pretrained.weights_file import WeightsFile
from keras_copy.storage.files import local_path, read_lines
from keras_copy.text.vocabulary.bert_description import Bert

FILES = ("config.json", "tokenizer_config.json", "vocab.txt", "model.safetensors")
_MARKS = ("[CLS]", "[SEP]", "[UNK]")


def describe_bert(name: str, revision: str | None = None) -> Bert:
    """`name` is a folder in the Hugging Face format, or a model on the hub.

    `revision` is a commit, branch or tag on the hub; by default, the newest commit.
    """
    folder = bert_folder(name, revision)
    config, tokenizer = (_read_json(folder / file) for file in FILES[:2])
    wanted = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    wanted |= {"tokenizer_class": "BertTokenizer", "tokenize_chinese_chars": "True"}
    for key, value in wanted.items():
        found = (config | tokenizer).get(key)
        if found is not None and str(found).removesuffix("Fast") != value:
            raise InputError(f"{name} has {key} {found}. Choose a BERT, which has {value}.")
    if missing := [file for file in FILES[2:] if not (folder / file).is_file()]:
        raise InputError(f"{name} has no {' or '.join(missing)}. Choose a BERT that has.")
    pieces = tuple(read_lines(folder / "vocab.txt"))
    if pieces[0] != "[PAD]" or not set(_MARKS) <= set(pieces):
        raise InputError(f"{name}'s vocab.txt must start with [PAD], and list {', '.join(_MARKS)}.")
    lowercase, strip = tokenizer.get("do_lower_case", True), tokenizer.get("strip_accents")
    try:
        bert = Bert(
            pieces=pieces,
            lowercase=lowercase,
            strip_accents=lowercase if strip is None else strip,
            size=config["hidden_size"],
            inner_size=config["intermediate_size"],
            heads=config["num_attention_heads"],
            layers=config["num_hidden_layers"],
            positions=config["max_position_embeddings"],
            epsilon=config.get("layer_norm_eps", Bert.epsilon),
            # The hub's cache names a folder after its commit.
            revision=None if Path(name).is_dir() else folder.name,
        )
    except KeyError as error:
        raise InputError(f"{name}'s config.json has no {error}. Choose a BERT.") from None
    WeightsFile(folder / "model.safetensors", bert)
    return bert


def count_layers(name: str) -> int | None:
    """How many layers the BERT's config.json gives it. No other file is downloaded."""
    return _read_json(bert_folder(name, files=FILES[:1]) / FILES[0]).get("num_hidden_layers")


def check_depth(depth: int, layers: int) -> None:
    if depth > layers:
        raise InputError(f"model.pretrained_layers is {depth}. Give at most the BERT's {layers}.")


def bert_folder(name: str, revision: str | None = None, files: tuple[str, ...] = FILES) -> Path:
    """The folder `name`, or else the hub's model of that name, downloaded once."""
    if not all(map(find_spec, ("huggingface_hub", "safetensors"))):
        raise InputError("model.pretrained needs an extra: pip install 'keras-copy[pretrained]'.")
    if local_path(name, "model.pretrained").is_dir():
        return Path(name)
    return _download(name, revision, files)


@cache
def _download(name: str, revision: str | None, files: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(files)))
    except Exception as error:  # The hub's errors, and its HTTP library's, share no other base.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"model.pretrained={name} is no folder, and the Hugging Face hub did not give it "
            f"({reason}). Check the name and the connection."
        ) from error


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        if path.name == "tokenizer_config.json":
            return {}
        raise InputError(f"{path} is missing. Give a folder in the Hugging Face format.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not JSON ({error}). Download the model again.") from None
