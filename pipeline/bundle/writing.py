"""Writing a bundle's files."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

import serving
from beam_jobs.prepare.stored_rows import read_split, unseen_dev
from keras_copy.data.sampling import spread
from keras_copy.errors import InputError
from keras_copy.storage.files import atomic_file
from pipeline.conversion import Figures, Spoiled, convert_and_measure
from pipeline.evaluation.confidence import explain_confidence
from pipeline.evaluation.intervals import shown
from pipeline.run_folder.run import records_beside
from pipeline.tasks import task_for_export
from serving.runtime import model as runtime

LITERT_JS = "2.5.3"
MADE_UP = (
    "Please ask Quenby Ashdown-Okafor about order ZX-90417 before 7:45 on 3 March.",
    "this are a made up sentense , with  two spaces. And, no wait, a second one!",
    "请在周三之前把3.5万元转给欧阳翾，地址是𠮷祥路18号。",
    'Caf\u00e9 or cafe\u0301? 👩\u200d👧 "quoted" \\ <b>\tend\r\nnext line',
    "",
    "A made-up sentence that is said again. " * 60,
)
"""Between them, they have what a port gets wrong first."""
_CDN = "https://cdn.jsdelivr.net"
_SCORED_ROWS = 1000
_MARKS = {
    "model.tflite": b"keras-copy.json",
    "model.py": b"Runs a keras-copy model",
    "model.js": b"Runs a keras-copy model",
    "index.html": b'content="keras-copy"',
    "cases.json": b'{"input": ',
    "README.md": b"# A keras-copy model",
}
"""By which each file is told from a user's own."""
FILES = tuple(_MARKS)
_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals.update(version=LITERT_JS, cdn=_CDN)


def check_folder(out: Path) -> None:
    """An earlier bundle's files are replaced, and no others."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Give a folder.")
    for name, mark in _MARKS.items():
        if (out / name).exists() and mark not in (out / name).read_bytes():
            raise InputError(f"{out} has a {name} that is no bundle's. Give another --out.")


def write_bundle(model: Path, out: Path, quantize: str, given: Sequence[str]) -> Figures:
    """`given` are the user's inputs for the cases. Nothing is written unless all can be."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        figures = convert_and_measure(model, folder / FILES[0], quantize, None, {}, _SCORED_ROWS)
        if figures.loss and quantize != "none":
            raise Spoiled(f"In 8 bits, {figures.loss}.")
        write_around(folder, given, figures, records_beside(model))
        for name in FILES:
            with atomic_file(out / name) as file:
                shutil.copyfile(folder / name, file)
    return figures


def write_around(
    folder: Path, given: Sequence[str], figures: Figures, records: Path | None
) -> None:
    """All other files, for the `model.tflite` in `folder`."""
    shutil.copyfile(runtime.__file__, folder / "model.py")
    shutil.copyfile(_HERE / "model.js", folder / "model.js")
    model = runtime.Model(folder)
    about, schema = model.about, model.about["schema"] or model.about["decode"]["pattern"]
    cases = [{"input": x, "output": model.predict(x)} for x in (*given, *MADE_UP)]
    lines = ",\n".join(json.dumps(case, ensure_ascii=False) for case in cases)
    texts = {
        "cases.json": f"[\n{lines}\n]\n",
        "index.html": _TEMPLATES.get_template("index.html").render(
            example=given[0] if given else ""
        ),
        "README.md": _TEMPLATES.get_template("card.md").render(
            about=about,
            figures=figures,
            scores=list(_scores(folder / FILES[0], records)) if records and figures.rows else [],
            confidence=[note.text for note in explain_confidence(about["confidence"])],
            pretrained=list(_pretrained(about)),
            schema=schema and json.dumps(schema, ensure_ascii=False, indent=2),
        ),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8", "backslashreplace")


def _scores(file: Path, records: Path) -> Iterator[list[str]]:
    """The rows of the card's table."""
    predictor = serving.load(file)
    task = task_for_export(predictor.about)
    for split, given in {"dev": unseen_dev(records), "test": read_split(records, "test")}.items():
        if not (rows := spread(given, _SCORED_ROWS)):
            continue
        outputs = [p.text for p in predictor.predict(row.source for row in rows)]
        scores = task.scores(outputs, rows, records)
        reach = task.intervals(scores, outputs, rows, records)
        for name in (name for name in task.own_scores if name in scores):
            interval = shown(reach[name]) if name in reach else ""
            yield [f"{len(rows):,} {split}", f"`{name}`", f"{scores[name]:.1f}", interval]


def _pretrained(about: Mapping[str, Any]) -> Iterator[str]:
    def code(text: str) -> str:
        return "`{}`".format(re.sub(r"[`\s]+", " ", text))

    if vectors := about["vectors"]:
        licence = f"is {code(vectors['licence'])}" if vectors["licence"] else "is not stated"
        yield f"The file holds word vectors from {code(vectors['name'])}, whose licence {licence}."
    if bert := about.get("architecture", {}).get("model", {}).get("pretrained"):
        yield f"The file holds layers of {code(bert)}, whose licence applies to it too."
