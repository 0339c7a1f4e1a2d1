"""Asking a run's teacher, of whichever kind, for the targets of its unlabelled sources."""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from beam_jobs.labelling.answers import Answer, AnswerCache
from beam_jobs.labelling.chat import ChatTeacher
from beam_jobs.labelling.job import ask_teacher
from beam_jobs.labelling.prompts import prompts
from beam_jobs.labelling.strict_schema import StrictSchema
from beam_jobs.labelling.trained import TrainedTeacher
from keras_copy.data.shards import Pair
from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.extraction.schema.schema import load_schema
from pipeline.config.schema import TeacherSettings
from pipeline.console import say
from pipeline.run_folder.fingerprints import digest_file
from pipeline.run_folder.run import ANSWERS, TRAINING, Run

NO_TIME = Answer(problem="no time left")


def ask_model(
    file: Path,
    decode: DecodeSettings,
    sources: Sequence[str],
    run: Run,
    deadline: float = math.inf,
    beam_options: Sequence[str] = (),
) -> dict[str, Answer]:
    """The answers of a `model.keras`. They are needed only to go on after a kill, and so are
    cached among the run's checkpoints."""
    # Its own thresholds would hide the labels that the filter is to count.
    answering = {"precision": None, "min_score": None, "min_confidence": 0.0}
    digest, settings = digest_file(file), decode.model_copy(update=answering).model_dump_json()
    cache = AnswerCache(run.folder / TRAINING / "label" / ANSWERS, digest + settings)
    teacher = TrainedTeacher(digest, settings)
    answers = ask_teacher(
        teacher, sources, cache, model=file, deadline=deadline, beam_options=beam_options
    )
    return {source: answers.get(source, NO_TIME) for source in sources}


@dataclass(frozen=True)
class RemoteTeacher:
    """A server, which is shown some of the training `pairs`."""

    settings: TeacherSettings
    pairs: Sequence[Pair]
    schema: str | None
    may_send: bool

    def ask(self, sources: Sequence[str], cache: Path, deadline: float) -> dict[str, Answer]:
        """The job runs on this machine alone, which holds the key and bounds the concurrency."""
        settings, schema = self.settings, self._schema()
        asked = sources[: settings.most_requests]
        made = prompts(
            asked,
            self.pairs,
            instruction=settings.instruction,
            schema=schema,
            examples=settings.examples,
            most_characters=settings.prompt_characters,
        )
        questions = {source: x for source, x in zip(asked, made, strict=True) if x}
        if not questions:
            raise InputError(
                "No source fits into a request beside the instruction and the schema. Raise "
                "teacher.prompt_characters."
            )
        targets = [target for _, target in self.pairs]
        teacher = ChatTeacher(
            url=settings.name,
            model=settings.model or "",
            schema=StrictSchema.of(self.schema, targets) if self.schema else None,
            concurrency=settings.concurrency,
            max_tokens=settings.max_tokens,
            timeout=settings.timeout,
            fenced=any("```" in target for target in targets),
        )
        stored = AnswerCache(cache, json.dumps([teacher.url, teacher.model, teacher.max_tokens]))
        self._announce([*questions.values()], stored)
        answers = ask_teacher(teacher, [*questions.values()], stored, deadline=deadline)
        return (
            dict.fromkeys(sources, Answer(problem="past teacher.most_requests"))
            | dict.fromkeys(asked, Answer(problem="past teacher.prompt_characters"))
            | {source: answers.get(question, NO_TIME) for source, question in questions.items()}
        )

    def _announce(self, questions: list[str], stored: AnswerCache) -> None:
        settings, rows, cached = self.settings, len(questions), len(stored.get(questions))
        shown = statistics.median_low(len(json.loads(question)) // 2 - 1 for question in questions)
        if rows > cached and not self.may_send:
            raise InputError(
                f"The run's saved config would send {rows - cached:,} rows to {settings.name}. "
                f"To allow that, add --teacher {settings.name} to the command."
            )
        say(
            f"label: sending up to {rows - cached:,} rows to {settings.name}, most with {shown} "
            f"training pairs; {cached:,} answers are in the cache already"
        )
        if shown < min(settings.examples, len(self.pairs) - 1):
            say("label: to show the teacher more pairs, raise teacher.prompt_characters")

    def _schema(self) -> str | None:
        if not self.schema:
            return None
        document = load_schema(self.schema).document
        return json.dumps(document, ensure_ascii=False, separators=(",", ":"))
