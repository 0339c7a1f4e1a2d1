"""Installing and driving OpenNMT-py 3.0.4, the last release that decodes with copy attention."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import keras_copy
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import Pair, split_words
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from pipeline.config import RunConfig

_PACKAGES = (
    "torch==2.13.0",
    "--no-deps OpenNMT-py==3.0.4",
    "configargparse ctranslate2 fasttext-wheel flask pyahocorasick pyonmttok pyyaml rapidfuzz "
    "sacrebleu six spacy tensorboard waitress",
)
_SPECIALS = ("<blank>", "<unk>", "<s>", "</s>")  # its names for ours


class Peer:
    """It gets the words, the vocabulary and the rows that our model of its architecture gets."""

    def __init__(self, venv: Path, folder: Path, config: RunConfig, pairs: Sequence[Pair]) -> None:
        self._python, self._config = _install(venv), config
        self.folder = folder.resolve()
        folder.mkdir(parents=True, exist_ok=True)
        counts = keras_copy.count_words(pairs, config.text, config.vocabulary)
        self.vocabulary = keras_copy.build_vocabulary(counts, config.vocabulary)
        self._write("train.source", [source for source, _ in pairs])
        self._write("train.target", [target for _, target in pairs])
        words = self.vocabulary.words[len(SPECIAL_WORDS) :]
        (folder / "vocabulary.txt").write_text("".join(f"{w}\t1\n" for w in words), "utf-8")

    def train(self, name: str, seconds: float, clock: str = "monotonic") -> dict[str, Any]:
        """`clock` names the function of the module `time` that counts the seconds."""
        for old in self.checkpoints(name):
            old.unlink()
        return self._call("train", name, seconds, clock)

    def checkpoints(self, name: str) -> list[Path]:
        return sorted(self.folder.glob(f"{name}_step_*.pt"))

    def decode(
        self, checkpoint: Path, sources: Sequence[str], batch: int, beam: int = 4
    ) -> dict[str, Any]:
        return self._call("decode", checkpoint, self._write("sources.txt", sources), batch, beam)

    def as_keras(self, checkpoint: Path) -> keras_copy.TextModel:
        """Our model with the checkpoint's weights, so that both sides do the same search."""
        theirs = {word: i for i, word in enumerate(self._call("weights", checkpoint)["words"])}
        order = [theirs[w] for w in (*_SPECIALS, *self.vocabulary.words[len(_SPECIALS) :])]
        model = keras_copy.build_model(self.vocabulary, self._config.text, self._config.model)
        with np.load(self.folder / "weights.npz") as saved:
            _assign(model, dict(saved), order)
        return model

    def _write(self, name: str, texts: Sequence[str]) -> Path:
        rows = split_words(texts, Tokenizer.for_source(self._config.text))
        path = self.folder / name
        path.write_text("".join(" ".join(row.folded()) + "\n" for row in rows), "utf-8")
        return path

    def _call(self, command: str, *arguments: object) -> dict[str, Any]:
        script = Path(__file__).with_name("opennmt_side.py")
        environment = os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
        line = [self._python, script, command, self.folder, *map(str, arguments)]
        done = subprocess.run(line, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"OpenNMT-py failed:\n{done.stderr[-3000:]}")
        return json.loads(done.stdout.splitlines()[-1])


def _install(venv: Path) -> Path:
    python, installed = venv.absolute() / "bin" / "python", venv / ".installed"
    if not installed.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        for packages in _PACKAGES:
            subprocess.run([python, "-m", "pip", "install", "-q", *packages.split()], check=True)
        installed.touch()
    return python


def _assign(model: keras_copy.TextModel, saved: dict[str, np.ndarray], order: list[int]) -> None:
    def linear(layer: Any, name: str) -> None:
        bias = [saved[f"{name}.bias"]] if layer.use_bias else []
        layer.set_weights([saved[f"{name}.weight"].T, *bias])

    def lstm(cell: Any, name: str) -> None:
        bias = saved[name.format("bias_ih")] + saved[name.format("bias_hh")]
        cell.project.set_weights([saved[name.format("weight_ih")].T, bias])
        cell.recur.set_weights([saved[name.format("weight_hh")].T])

    table = saved["encoder.embeddings.make_embedding.emb_luts.0.weight"]
    model.embedder.words.set_weights([table[order]])
    forward, backward = model.encoder.recurrent[0].cells
    lstm(forward, "encoder.rnn.{}_l0")
    lstm(backward, "encoder.rnn.{}_l0_reverse")
    decoder, head = model.decoder, model.head
    lstm(decoder.cell, "decoder.rnn.layers.0.{}")
    linear(decoder.scorer.key, "decoder.attn.linear_context")
    linear(decoder.scorer.query, "decoder.attn.linear_query")
    linear(decoder.scorer.mix, "decoder.attn.v")
    linear(decoder.mix, "decoder.attn.linear_out")
    head.word_layer.set_weights([saved["linear.weight"][order].T, saved["linear.bias"][order]])
    # Its gate is for copying, and reads the output. Ours reads [context; cell; state; input], of
    # which the output is a linear function.
    gate = -saved["linear_copy.weight"].T
    context, state = np.split(saved["decoder.attn.linear_out.weight"].T @ gate, 2)
    kernel = np.concatenate([context, 0 * state, state, np.zeros((table.shape[1], 1))])
    bias = saved["decoder.attn.linear_out.bias"] @ gate - saved["linear_copy.bias"]
    head.gate.set_weights([kernel, bias])
