"""Export: from model.keras to the candidate, a SavedModel that carries its TFLite file."""

from typing import Any

import keras_copy
import serving
from beam_jobs.prepare.stored_rows import MUST_PASS, read_split, unseen_dev
from keras_copy.data.sampling import spread
from keras_copy.errors import InputError
from keras_copy.storage.files import atomic_directory
from pipeline.console import say
from pipeline.evaluation.agreement import check_engines
from pipeline.evaluation.confidence import explain_confidence
from pipeline.exported_model import ExportedModel
from pipeline.run_folder.fingerprints import digest_value
from pipeline.run_folder.run import EXPORT, MODEL
from pipeline.stages.stage import Stage

_CHECKED_ROWS = 30


class Export(Stage):
    name = "export"
    outputs = (EXPORT,)

    def inputs(self) -> dict[str, Any]:
        run = self.run
        weights = run.finished("train").outputs[MODEL]
        return run.config.by_name("decode", "export", "read") | {MODEL: weights}

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        run = self.run
        config = run.config.model_dump(mode="json")
        inherited = ("task", *run.task.model_sections, "vocabulary")
        dev = unseen_dev(run.records)
        pairs = [(row.source, row.targets[0]) for row in dev]
        must_pass = [(row.source, row.targets[0]) for row in read_split(run.records, MUST_PASS)]
        metadata = {
            "id": digest_value([inputs, pairs]),
            "weights": inputs[MODEL],
            "architecture": {name: config[name] for name in inherited},
            "read": config["read"] | run.finished("prepare").result["read"],
            **run.task.limits(run.config),
        }
        model = keras_copy.load_model(run.folder / MODEL)
        with atomic_directory(run.candidate.folder) as scratch:
            serving.export_saved_model(
                model, scratch, run.config.decode, metadata, pairs, must_pass
            )
            export = ExportedModel(scratch)
            for note in explain_confidence(export.metadata["confidence"]):
                say(f"export: {note.text}")
            if choice := _beam_choice(export.metadata, run.config.decode.beams):
                say(f"export: {choice}")
            if run.config.export.tflite:
                try:
                    serving.convert_to_tflite(
                        model, export.tflite_file, run.config.decode, "none", metadata
                    )
                    check_engines(
                        export, run.task.predict, [x.source for x in spread(dev, _CHECKED_ROWS)]
                    )
                except InputError as error:
                    raise InputError(f"{error} Or --set export.tflite=false.") from None
            else:
                say("export: no TFLite file, as export.tflite is false")
        return {"id": metadata["id"]}


def _beam_choice(metadata: dict[str, Any], beams: int) -> str | None:
    fitted = metadata["confidence"] or {}
    if (gain := fitted.get("beam_gain")) is None:
        return None
    score = fitted["beam_gain_in"]
    found = f"On dev, a beam of {beams} changes {score} by {gain:+.1f} against a beam of 1"
    if not metadata["greedy"]:
        return f"{found}, so it is kept. --set decode.beam=1 is faster."
    return f"{found}, which is faster, and is used. --set decode.beam={beams} keeps the wider one."
