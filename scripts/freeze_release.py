"""Builds the fixtures by which tests/releases holds a released commit's promises.

    python scripts/freeze_release.py COMMIT [RUN ...]

It runs that commit's own command line on generated data, and packs each run folder together with
what the commit predicted with it. The packages installed here must suit the commit.
"""

import argparse
import json
import os
import random
import shutil
import string
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[1]

_SMALL = "--preset tiny --steps 160 --set train.validations=16 --set evaluate.dev_rows=20"
_SIZES = ("embedding_size", "encoder_size", "decoder_size", "attention_size", "head_size")
_NARROW = " ".join(f"--set model.{name}=16" for name in _SIZES)
_TRANSFORMER = "--mechanism copynet --set model.encoder=transformer --set model.decoder=transformer"
_NONE_MADE = "--set data.augment=false"
RUNS = {
    "recurrent": ("messages", f"{_SMALL} {_NARROW} --set model.self_attention_layers=1"),
    "transformer": ("messages", f"{_SMALL} {_NARROW} {_TRANSFORMER}"),
    "pieces": (
        "messages",
        f"{_SMALL} {_NARROW} {_TRANSFORMER} --set text.unit=wordpiece --set vocabulary.pieces=300 "
        "--set text.max_source_tokens=200 --set text.max_target_tokens=80",
    ),
    "hull": (
        "hull --points 5-8",
        "--preset hull --steps 80 --set train.validations=16 --set export.max_points=12",
    ),
    "calls": ("commands", f"{_SMALL} {_NARROW} {_NONE_MADE} --set decode.min_confidence=0.05"),
    "editing": ("stutters", f"{_SMALL} {_NARROW} --preset edit --set text.max_source_tokens=120"),
    "taught": ("messages", f"{_SMALL} {_NARROW} --unlabelled unlabelled.jsonl"),
    "bert": ("messages", f"{_SMALL} {_NARROW} {_NONE_MADE} --set model.pretrained=tiny/bert"),
}
"""By name: the task to generate, and the options of `run`."""


class Release:
    """A commit's source, at work in a folder."""

    def __init__(self, source: Path, folder: Path) -> None:
        self.folder = folder
        self._environment = os.environ | {"PYTHONPATH": str(source)}
        self._environment |= {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1"}

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        command = [sys.executable, "-P", *arguments]
        return subprocess.Popen(
            command, cwd=self.folder, env=self._environment, stdout=subprocess.PIPE, text=True
        )

    def python(self, *arguments: str) -> str:
        process = self.start(*arguments)
        output, _ = process.communicate()
        if process.returncode:
            sys.exit(f"Failed: {' '.join(arguments)}")
        return output

    def command(self, line: str) -> str:
        return self.python("-m", "pipeline.cli", *line.split())


def build_run(release: Release, task: str, options: str) -> None:
    """Write `run`, the data, and outputs.json, with what each export predicts for `inputs`."""
    ending = "txt" if task.startswith("hull") else "jsonl"
    counts = {"train": 300, "inputs": 12} | ({"unlabelled": 100} if "unlabelled" in options else {})
    for seed, (name, count) in enumerate(counts.items()):
        if task == "stutters":
            _write_stutters(release.folder / f"{name}.{ending}", count, seed)
        else:
            release.command(f"generate {task} --count {count} --seed {seed} --out {name}.{ending}")
    if "tiny/bert" in options:
        _write_tiny_bert(release.folder / "hub" / "models--tiny--bert")
    _run_and_rewind(release, f"run --train train.{ending} --out run {options}")
    outputs = {}
    for name, model in [("saved_model", "run"), ("tflite", "run/model.tflite")]:
        lines = release.command(f"predict {model} --input inputs.{ending} --json")
        outputs[name] = [json.loads(line) for line in lines.splitlines()]
    (release.folder / "outputs.json").write_text(json.dumps(outputs), encoding="utf-8")


def _write_stutters(path: Path, count: int, seed: int) -> None:
    """Pairs for an editing model: a sentence with one word said twice, and the sentence."""
    draw = random.Random(seed)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            name = "".join(draw.choices(string.ascii_lowercase, k=5)).title()
            verb, thing = draw.choice(["send", "show", "lend"]), draw.choice(["maps", "keys"])
            words = f"Please {verb} {name} the {draw.randrange(2, 999)} {thing} today.".split()
            at = draw.randrange(1, len(words) - 1)
            pair = {"source": " ".join(words[: at + 1] + words[at:]), "target": " ".join(words)}
            file.write(json.dumps(pair) + "\n")


def _write_tiny_bert(repository: Path) -> None:
    """One layer of random weights, as the hub's cache holds a model, so that no path names it."""
    size, commit, draw = 8, "0" * 40, np.random.default_rng(0)
    characters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *characters, *(f"##{c}" for c in characters)]
    config = {"model_type": "bert", "hidden_size": size, "intermediate_size": size}
    config |= {"num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 128}
    shapes = {"embeddings.LayerNorm.weight": [size], "embeddings.LayerNorm.bias": [size]}
    for table, rows in {"word": len(pieces), "position": 128, "token_type": 2}.items():
        shapes[f"embeddings.{table}_embeddings.weight"] = [rows, size]
    dense = [f"attention.self.{part}" for part in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    for part in (*dense, "attention.output.LayerNorm", "output.LayerNorm"):
        shapes[f"encoder.layer.0.{part}.weight"] = [size] * (1 + (part in dense))
        shapes[f"encoder.layer.0.{part}.bias"] = [size]
    folder = repository / "snapshots" / commit
    for made in (folder, repository / "refs"):
        made.mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(pieces))
    weights = {name: draw.normal(0, 0.3, shape).astype("float32") for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")


def _run_and_rewind(release: Release, line: str) -> None:
    """Finish a run, and then put its last checkpoint but one back, for a test to resume from."""
    training, checkpoints = release.folder / "run" / "training", [b""]
    process = release.start("-m", "pipeline.cli", *line.split())
    while process.poll() is None:
        for path in training.glob("*/checkpoint.npz"):
            if (content := path.read_bytes()) != checkpoints[-1]:
                checkpoints.append(content)
        time.sleep(0.02)
    if process.returncode or len(checkpoints) < 3:
        sys.exit(f"Failed: {line}")
    (path,) = training.glob("*/checkpoint.npz")
    path.write_bytes(checkpoints[-2])
    shutil.rmtree(path.with_name("logs"))  # TensorBoard names its files after the machine.


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("commit")
    parser.add_argument(
        "runs", nargs="*", default=["calls", "editing", "taught", "bert"], metavar="RUN"
    )
    parser.add_argument("--no-surface", action="store_true", help="freeze the files only")
    arguments = parser.parse_args()
    out = ROOT / "tests" / "releases" / arguments.commit
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="release-") as scratch:
        source = Path(scratch, "source")
        subprocess.run(["git", "clone", "-qn", ROOT, source], check=True)
        subprocess.run(["git", "-C", source, "checkout", "-q", arguments.commit], check=True)
        for name in arguments.runs:
            release = Release(source, Path(scratch, name))
            release.folder.mkdir()
            build_run(release, *RUNS[name])
            with tarfile.open(out / f"{name}.tar.xz", "w:xz", preset=9) as archive:
                archive.add(release.folder, name, filter=_anonymous)
        if not arguments.no_surface:
            of_text = next(name for name in arguments.runs if name != "hull")
            release = Release(source, Path(scratch, of_text))
            surface = release.python(str(ROOT / "scripts" / "public_surface.py"), "run")
            (out / "surface.txt").write_text(surface, encoding="utf-8")


if __name__ == "__main__":
    main()
