"""From a BERT's table of word pieces to a small table of vectors. Imports no TensorFlow."""

import base64
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from keras_copy.errors import InputError
from keras_copy.pretrained.description import bert_folder, describe_bert
from keras_copy.pretrained.hub import cached_or_newest, licence_of
from keras_copy.pretrained.weights_file import WeightsFile
from keras_copy.storage.files import PathLike
from keras_copy.text.tokens.characters import JOINER, fold
from keras_copy.text.vocabulary.vectors import STEPS, Vectors

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_WIDTH = 96
_SAMPLE_CHARACTERS = 200_000
_IN_USE, _MAIN, _NEARLY_ALL = 0.002, 0.2, 0.99  # shares of the sources' letters
_SHORT_PIECE = 2


def split_vectors(setting: PathLike | None) -> tuple[str | None, str | None]:
    """From `data.vectors`: `auto` or a BERT, and a text file. At most one of them is given."""
    if (name := str(setting or "none")) == "none":
        return None, None
    has_ending = name.endswith((".txt", ".vec", ".gz", ".bin"))
    is_on_hub = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not has_ending
    is_bert = Path(name).is_dir() or (is_on_hub and not Path(name).is_file())
    return (name, None) if is_bert else (None, name)


def vectors_for(name: str, sources: Sequence[str], tell: Callable[[str], None]) -> Vectors | None:
    """Those of the BERT `name`. `auto` has them for English, if the hub or its cache does."""
    scripts = Counter(map(_script, "".join(sources)[:_SAMPLE_CHARACTERS]))
    del scripts[None]
    shares = {script: count / scripts.total() for script, count in scripts.items()}
    if name != "auto":
        return _reduced(name, None, shares)
    if shares.get("ASCII", 0) < _NEARLY_ALL:
        return None
    try:
        return _reduced(ENGLISH, cached_or_newest(ENGLISH), shares)
    except InputError:
        tell(f"The Hugging Face hub did not give {ENGLISH}, so there are no pretrained vectors.")
        return None


def _reduced(name: str, revision: str | None, shares: dict[str | None, float]) -> Vectors:
    bert = describe_bert(name, revision)
    folder = bert_folder(name, bert.revision)
    rows: dict[str, int] = {}
    # Of a piece's several cases, the lower one counts, or else the first.
    for row, piece in sorted(enumerate(bert.pieces), key=lambda x: x[1] != fold(x[1])):
        if _is_in_use(piece, shares):
            rows.setdefault(fold(piece), row)
    weights = WeightsFile(folder / "model.safetensors", bert)
    table = weights["embeddings.word_embeddings.weight"][list(rows.values())]
    table -= table.mean(0)
    directions = np.linalg.eigh((table.T @ table).astype(float))[1][:, ::-1][:, :_WIDTH]
    table = table @ (directions * np.sign(directions.sum(0))).astype("float32")
    values = np.clip(np.round(table * (STEPS / table.std())), -127, 127).astype(np.int8)
    encoded = base64.b64encode(values.tobytes()).decode()
    shown = Path(name).name if Path(name).is_dir() else name
    return Vectors(shown, bert.revision, licence_of(folder), tuple(rows), encoded)


def _is_in_use(piece: str, shares: dict[str | None, float]) -> bool:
    """A script that the sources only touch keeps its short pieces."""
    text = piece.removeprefix(JOINER) or piece
    if re.fullmatch(r"\[\w+\]", text) or (text != piece and _script(text[0]) == "CJK"):
        return False  # No token is such a mark, and a Han character is always a token of its own.
    least = _IN_USE if len(text) <= _SHORT_PIECE else _MAIN
    scripts = set(map(_script, text)) - {None, *["ASCII"] * (len(text) <= _SHORT_PIECE)}
    return all(shares.get(script, 0) >= least for script in scripts)


@cache
def _script(character: str) -> str | None:
    """Of a letter."""
    if not character.isalpha():
        return None
    return "ASCII" if fold(character).isascii() else unicodedata.name(character, "?").split()[0]
