"""A teacher behind an OpenAI-compatible server."""

import json
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beam_jobs.labelling.answers import CUT, FAILURES, NO_COMPLETION, REFUSED, UNFINISHED, Answer
from beam_jobs.labelling.connection import Connection, Failed, OutOfTime
from beam_jobs.labelling.job import Keep
from beam_jobs.labelling.strict_schema import StrictSchema
from keras_copy.errors import InputError

_FENCE = re.compile(r"```[\w+-]*[ \t]*\r?\n(.*?)\r?\n?[ \t]*```|```(.+?)```", re.DOTALL)


@dataclass(frozen=True)
class ChatTeacher:
    """Its questions are lists of messages, as JSON."""

    url: str
    model: str
    schema: StrictSchema | None = None
    """For the server to enforce, if it can."""
    concurrency: int = 4
    max_tokens: int = 2048
    timeout: float = 120.0
    fenced: bool = False
    """Whether code fences are part of the targets."""

    def __call__(
        self, questions: Sequence[str], keep: Keep, model: Path | None, deadline: float
    ) -> dict[str, Answer]:
        server, answers = Connection(self.url, self.timeout, self._forms(), deadline), {}

        def ask(number: int, question: str) -> None:
            if server.closed.is_set() or (number >= self.concurrency and time.time() > deadline):
                return
            try:
                answer = self._read(server.complete(self.model, json.loads(question)))
            except Failed as failure:
                answer = Answer(problem=failure.problem)
            except OutOfTime:
                return
            except InputError:
                server.closed.set()
                raise
            answers[question] = answer
            if answer.problem not in FAILURES:
                keep({question: answer})

        with server.client, ThreadPoolExecutor(self.concurrency) as pool:
            try:
                list(pool.map(ask, range(len(questions)), questions))
            finally:
                server.closed.set()
        return answers

    def _forms(self) -> list[dict[str, Any]]:
        """A request's options, the best first. Many servers take no schema, and some models no
        temperature, or the cap only under its newer name."""
        schemas = [{"response_format": self.schema.response_format()}] if self.schema else []
        return [
            {cap: self.max_tokens, **temperature, **schema}
            for schema in (*schemas, {})
            for temperature in ({"temperature": 0}, {})
            for cap in ("max_tokens", "max_completion_tokens")
        ]

    def _read(self, choice: Any) -> Answer:
        if choice.finish_reason != "stop":
            return Answer(problem=CUT if choice.finish_reason == "length" else UNFINISHED)
        reply = choice.message.content or ""
        if not isinstance(reply, str):
            return Answer(problem=NO_COMPLETION)
        text = cleaned(reply, self.fenced).encode(errors="replace").decode()
        if not text or getattr(choice.message, "refusal", None):
            return Answer(problem=REFUSED)
        return Answer(self.schema.target(text) if self.schema else text)


def cleaned(reply: str, fenced: bool = False) -> str:
    """A reply less its reasoning, and less what surrounds its one code block."""
    # Some chat templates open the block in the prompt, so only its end is sure to be here.
    text = reply.rpartition("</think>")[2].partition("<think>")[0].strip()
    blocks = [] if fenced else _FENCE.findall(text)
    return "".join(blocks[0]).strip() if len(blocks) == 1 else text
