"""OpenNMT-py's half of the benchmarks against it. It runs in the peer's own environment.

    python opennmt_side.py train FOLDER NAME SECONDS CLOCK
    python opennmt_side.py decode FOLDER CHECKPOINT SOURCES BATCH BEAM
    python opennmt_side.py weights FOLDER CHECKPOINT

FOLDER holds the tokenized text and the vocabulary. The last line of output is JSON.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onmt.bin.train
import onmt.bin.translate
import torch
from onmt.trainer import Trainer
from onmt.translate.translator import Translator

WARM_UP_STEPS, CHECKPOINTS = 10, 4
SETTINGS = (
    "-copy_attn -reuse_copy_attn -global_attention mlp -encoder_type brnn -layers 1 "
    "-word_vec_size 128 -hidden_size 256 -share_embeddings -share_vocab -dropout 0.2 -optim adam "
    "-learning_rate 0.002 -max_grad_norm 2 -batch_size 64 -num_workers 0 -bucket_size 8192 "
    "-seed 1 -train_steps 1000000 -valid_steps 1000000 -save_checkpoint_steps 1000000"
)


def train(folder: Path, name: str, seconds: str, clock: str) -> dict[str, Any]:
    """Train for so long, with checkpoints on the way. The rate leaves out the first steps."""
    now = getattr(time, clock)
    started, marks = now(), []
    batches_of = Trainer._accum_batches

    def until_time(trainer: Trainer, iterator: Any) -> Iterator[Any]:
        tokens, saved = 0, 0
        for step, (batches, normalization) in enumerate(batches_of(trainer, iterator)):
            marks.append((now(), tokens))
            due = int(CHECKPOINTS * (now() - started) / float(seconds))
            if due >= CHECKPOINTS and step > WARM_UP_STEPS:
                return
            if due > saved:
                trainer.model_saver.save(step)
                saved = due
            tokens += sum(int((batch["tgtlen"] - 1).sum()) for batch in batches)  # less the start
            yield batches, normalization

    Trainer._accum_batches = until_time
    corpus = {"path_src": str(folder / "train.source"), "path_tgt": str(folder / "train.target")}
    sys.argv[1:] = [
        *SETTINGS.split(),
        *("-data", json.dumps({"train": corpus})),
        *("-src_vocab", str(folder / "vocabulary.txt")),
        *("-save_model", str(folder / name)),
    ]
    onmt.bin.train.main()
    (began, before), (ended, after) = marks[WARM_UP_STEPS], marks[-1]
    return {"steps": len(marks) - 1, "tokens_per_second": (after - before) / (ended - began)}


def decode(folder: Path, checkpoint: str, sources: str, batch: str, beam: str) -> dict[str, Any]:
    """The outputs, and the seconds from the first batch's end to the last one's, with their rows.

    Loading the model and reading the file are not timed.
    """
    marks, output = [], folder / "output.txt"
    translate_batch = Translator.translate_batch

    def timed(translator: Translator, rows: dict[str, Any], *arguments: Any) -> Any:
        result = translate_batch(translator, rows, *arguments)
        marks.append((time.perf_counter(), len(rows["indices"])))
        return result

    Translator.translate_batch = timed
    sys.argv[1:] = [
        *("-model", checkpoint, "-src", sources, "-output", str(output), "-batch_size", batch),
        *("-beam_size", beam, "-min_length", "1", "-ban_unk_token", "-length_penalty", "avg"),
    ]
    onmt.bin.translate.main()
    return {
        "outputs": output.read_text(encoding="utf-8").splitlines(),
        "seconds": marks[-1][0] - marks[0][0],
        "rows": sum(rows for _, rows in marks[1:]),
    }


def weights(folder: Path, checkpoint: str) -> dict[str, Any]:
    saved = torch.load(checkpoint)
    arrays = {name: x.numpy() for name, x in (saved["model"] | saved["generator"]).items()}
    np.savez(folder / "weights.npz", **arrays)
    return {"words": saved["vocab"]["src"]}


if __name__ == "__main__":
    command, where, *rest = sys.argv[1:]
    result = {"train": train, "decode": decode, "weights": weights}[command](Path(where), *rest)
    print(json.dumps(result))
