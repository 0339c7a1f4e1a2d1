"""Export: from model.keras to the candidate, a SavedModel that carries its TFLite twin."""

from typing import Any

from keras_copy.artifacts import atomic_directory
from keras_copy.errors import InputError
from pipeline.console import say
from pipeline.evaluation.confidence import explain_confidence
from pipeline.exported_model import ExportedModel
from pipeline.stages.fingerprints import digest_value
from pipeline.stages.run_folder import EXPORT, MODEL
from pipeline.stages.stage import Stage


class Export(Stage):
    name = "export"
    outputs = (EXPORT,)

    def inputs(self) -> dict[str, Any]:
        run = self.run
        weights = run.finished("train").outputs[MODEL]
        return run.settings("decode", "export", "read") | {MODEL: weights}

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        import keras_copy
        from beam_jobs.prepare.unseen_dev import unseen_dev

        run = self.run
        config = run.config.model_dump(mode="json")
        inherited = ("task", *run.task.model_sections, "vocabulary")
        dev = unseen_dev(run.records, run.task.read_split(run.records, "dev"))
        pairs = [(row.source, row.targets[0]) for row in dev]
        metadata = {
            "id": digest_value([inputs, pairs]),
            "weights": inputs[MODEL],
            "architecture": {name: config[name] for name in inherited},
            "read": config["read"] | run.finished("prepare").result["read"],
        }
        model = keras_copy.load_model(run.folder / MODEL)
        with atomic_directory(run.candidate.folder) as scratch:
            run.task.export(model, scratch, run.config, metadata, pairs)
            export = ExportedModel(scratch)
            for note in explain_confidence(export.metadata.get("confidence")):
                say(f"export: {note.text}")
            if run.config.export.tflite:
                try:
                    run.task.convert(model, export.tflite_file, export.metadata, "none")
                except InputError as error:
                    raise InputError(f"{error} Or --set export.tflite=false.") from None
            else:
                say("export: no TFLite file, as export.tflite is false")
        return {"id": metadata["id"]}
