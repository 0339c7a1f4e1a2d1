"""What a model must know of a BERT, besides its weights. Imports no TensorFlow."""

import json
from pathlib import Path
from typing import Any

from keras_copy.errors import InputError
from keras_copy.pretrained.hub import CARD, download
from keras_copy.pretrained.weights_file import WeightsFile
from keras_copy.storage.files import local_path, read_lines
from keras_copy.text.vocabulary.bert_description import Bert

FILES = ("config.json", "tokenizer_config.json", "vocab.txt", "model.safetensors")
_TOKENIZER = "tokenizer.json"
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
    pieces = _read_pieces(folder, name)
    if not (folder / "model.safetensors").is_file():
        raise InputError(f"{name} has no model.safetensors. Choose a BERT that has.")
    if pieces[0] != "[PAD]" or not set(_MARKS) <= set(pieces):
        raise InputError(f"{name}'s pieces must start with [PAD], and list {', '.join(_MARKS)}.")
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


def bert_folder(
    name: str, revision: str | None = None, files: tuple[str, ...] = (*FILES, _TOKENIZER)
) -> Path:
    """The folder `name`, or else the hub's model of that name, downloaded once."""
    is_folder = local_path(name, "A pretrained model").is_dir()
    return Path(name) if is_folder else download(name, revision, (*files, CARD))


def _read_pieces(folder: Path, name: str) -> tuple[str, ...]:
    if (folder / "vocab.txt").is_file():
        return tuple(read_lines(folder / "vocab.txt"))
    if not (folder / _TOKENIZER).is_file():
        raise InputError(f"{name} has no vocab.txt or {_TOKENIZER}. Choose a BERT that has.")
    model = _read_json(folder / _TOKENIZER).get("model") or {}
    if model.get("type", "WordPiece") != "WordPiece" or not model.get("vocab"):
        raise InputError(f"{name}'s {_TOKENIZER} lists no word pieces. Choose a BERT.")
    return tuple(sorted(model["vocab"], key=model["vocab"].get))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        if path.name == "tokenizer_config.json":
            return {}
        raise InputError(f"{path} is missing. Give a folder in the Hugging Face format.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not JSON ({error}). Download the model again.") from None
