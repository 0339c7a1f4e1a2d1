"""A CTranslate2 Transformer of about our size, in int8 and with random weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import TransformerSpec

LAYERS, HEADS, WIDTH, INNER, WORDS, BATCH = (2, 1), 4, 192, 384, 3000, 32


class Translator:
    """Its outputs are held to a given length, so that its time is that of a trained model."""

    def __init__(self, folder: Path, cores: int) -> None:
        _write_model(folder)
        self._one, self._many = (
            ctranslate2.Translator(
                str(folder), compute_type="int8", intra_threads=1, inter_threads=n
            )
            for n in (1, cores)
        )

    def one(self, tokens: Sequence[str], length: int, beam: int) -> Any:
        return self._one.translate_batch([tokens], **_search(length, beam))

    def many(self, rows: Sequence[Sequence[str]], length: int, beam: int) -> Any:
        return self._many.translate_batch(rows, max_batch_size=BATCH, **_search(length, beam))


def _search(length: int, beam: int) -> dict[str, int]:
    return {"beam_size": beam, "min_decoding_length": length, "max_decoding_length": length}


def _write_model(folder: Path) -> None:
    spec, draw = TransformerSpec.from_config(LAYERS, HEADS), np.random.default_rng(0)

    def matrix(part: Any, rows: int, columns: int = WIDTH) -> None:
        part.weight = draw.normal(0, 0.05, (rows, columns)).astype("float32")

    def norm(part: Any) -> None:
        part.layer_norm.gamma, part.layer_norm.beta = np.eye(2, 1, dtype="float32").repeat(WIDTH, 1)

    def attention(part: Any, *widths: int) -> None:
        norm(part)
        for linear, width in zip(part.linear, widths, strict=True):
            matrix(linear, width * WIDTH)

    for side in (spec.encoder, spec.decoder):
        norm(side)
        for layer in side.layer:
            attention(layer.self_attention, 3, 1)
            if side is spec.decoder:
                attention(layer.attention, 1, 2, 1)
            norm(layer.ffn)
            matrix(layer.ffn.linear_0, INNER)
            matrix(layer.ffn.linear_1, WIDTH, INNER)
    for table in (spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection):
        matrix(table, WORDS)
    words = ["<unk>", "<s>", "</s>", *map(str, range(WORDS - 3))]
    spec.register_source_vocabulary(words)
    spec.register_target_vocabulary(words)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))
