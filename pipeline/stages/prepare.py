"""Prepare: from the user's files to records."""

from contextlib import suppress
from typing import Any

from keras_copy.errors import InputError
from pipeline.console import say
from pipeline.run_folder.fingerprints import differences, digest_data, digest_value
from pipeline.run_folder.run import RECORDS, Run, Stamp
from pipeline.stages.stage import Stage

_FILES = ("train", "dev", "test", "must_pass", "unlabelled", "dictionary", "wordpieces")
_FORM = ("decode.schema", "decode.pattern")


class Prepare(Stage):
    name = "prepare"
    outputs = (RECORDS,)

    def inputs(self) -> dict[str, Any]:
        files = {name: path and digest_data(path) for name, path in self._patterns().items()}
        own = {"model.pretrained": self.bert_input(), **self.run.task.wishes(self.run.config)}
        return self._settings() | self._form() | files | own

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        run = self.run
        start = run.start.keras_file if run.start else None
        found = run.task.prepare(run.config, run.records, start, run.beam_options)
        return {"files": self._patterns(), "read": found, "metric": self._metric()}

    def _metric(self) -> str:
        """The default of `release.metric`. A run keeps its first, so that its gate stays put."""
        run, earlier = self.run, self.run.stamp(self.name)
        metric, kind = run.task.choose_metric(run.config, run.records)
        if earlier and earlier.inputs["task"] == run.config.task:
            first = earlier.result["metric"]
            if first != "json_match":  # That one lasts only as long as the targets are JSON.
                return first
        if run.config.release.metric is None:
            say(f"prepare: the targets are {kind}, so release.metric is {metric}")
        return metric

    def ignored_inputs(self, stamp: Stamp) -> set[str]:
        ignored = self.own_start(stamp)
        with suppress(InputError):  # Damaged records are made again.
            ignored |= self.run.task.granted(self.run.config, self.run.records)
        return ignored

    def why_unusable(self) -> str | None:
        stamp = self.run.stamp(self.name)
        if conflict := stamp and self.run.task.conflict(self.run.config, self.run.records):
            return conflict
        try:
            # A later stage, run on its own, may hold the same weights to another schema.
            free = {key: stamp and stamp.inputs.get(key) for key in (*_FORM, "the decoder")}
            return self.why_stale(self.inputs() | free)
        except InputError:
            # The records can be trained on where the files that they came from are not.
            if stamp is None or differences(stamp.result["files"], self._patterns()):
                raise
            return self.why_stale(stamp.inputs | self._settings())

    def _settings(self) -> dict[str, Any]:
        run = self.run
        own: dict[str, Any] = {"task": run.config.task, "data.seed": run.config.data.seed}
        own["data.augment"] = run.config.data.augment
        return own | run.config.by_name(*run.task.data_sections) | self.start_input()

    def _form(self) -> dict[str, Any]:
        """The settings of the search that also decide which rows train, and in what form."""
        decode = self.run.config.by_name("decode")
        return {key: decode[key] and digest_value(decode[key]) for key in _FORM}

    def _patterns(self) -> dict[str, str | None]:
        return {f"data.{name}": getattr(self.run.config.data, name) for name in _FILES}


def require_data_files(run: Run) -> None:
    """For a stage that makes further records, and so reads the user's files again."""
    try:
        Prepare(run).inputs()
    except InputError as error:
        raise InputError(f"With a teacher, training reads the data files again. {error}") from None
    if reason := Prepare(run).why_unusable():
        raise InputError(f"Since prepare ran, {reason}. Run `keras-copy run` again.")
