"""A teacher behind an OpenAI-compatible server."""

import json
import logging
import os
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from beam_jobs.labelling.answers import CUT, NO_COMPLETION, SERVER_ERROR, TIMED_OUT, Answer
from beam_jobs.labelling.job import Keep
from keras_copy.errors import InputError

KEY = "OPENAI_API_KEY"
"""The environment variable that holds the key."""

_LOG = logging.getLogger(__name__)
_RETRIES = 4  # of a 429, a 5xx or a lost connection, with waits that grow or that the server sets
_MOST_FAILURES = 10  # in a row
_FENCE = re.compile(r"```[\w+-]*[ \t]*\r?\n(.*?)\r?\n?[ \t]*```|```(.+?)```", re.DOTALL)


@dataclass(frozen=True)
class ChatTeacher:
    """Its questions are lists of messages, as JSON."""

    url: str
    model: str
    schema: str | None = None
    """A JSON Schema for the server to enforce, if it can."""
    concurrency: int = 4
    max_tokens: int = 2048
    timeout: float = 120.0
    fenced: bool = False
    """Whether code fences are part of the targets."""

    def __call__(
        self, questions: Sequence[str], keep: Keep, model: Path | None, deadline: float
    ) -> dict[str, Answer]:
        conversation, stop, answers = _Conversation(self), Event(), {}

        def ask(number: int, question: str) -> None:
            if stop.is_set() or (number >= self.concurrency and time.time() > deadline):
                return
            try:
                answers[question], final = conversation.ask(json.loads(question))
            except InputError:
                stop.set()
                raise
            if final:
                keep({question: answers[question]})

        with conversation.client, ThreadPoolExecutor(self.concurrency) as pool:
            try:
                list(pool.map(ask, range(len(questions)), questions))
            finally:
                stop.set()
        return answers


class _Conversation:
    def __init__(self, teacher: ChatTeacher) -> None:
        import openai

        self._openai, self._teacher, self._failures = openai, teacher, 0
        self._key = os.environ.get(KEY, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY} holds characters that no key has. Set it again.")
        self.client = openai.OpenAI(
            base_url=teacher.url,
            api_key=self._key or "none",  # A local server needs no key, but the client does.
            max_retries=_RETRIES,
            timeout=teacher.timeout,
        )
        self._options: dict[str, Any] = {"temperature": 0, "max_tokens": teacher.max_tokens}
        if teacher.schema:
            form = {"name": "output", "schema": json.loads(teacher.schema)}
            self._options["response_format"] = {"type": "json_schema", "json_schema": form}

    def ask(self, messages: list[dict[str, str]]) -> tuple[Answer, bool]:
        """The answer, and whether asking again would give the same."""
        openai, url = self._openai, self._teacher.url
        try:
            choice = self._complete(messages).choices[0]
            text, ending = choice.message.content, choice.finish_reason
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise self._fatal(f"{url} refuses the key in {KEY}", error) from None
        except openai.NotFoundError as error:
            remedy = "Check teacher.model, and whether the URL should end in /v1"
            raise self._fatal(f"{url} knows no such model or path. {remedy}", error) from None
        except openai.APITimeoutError as error:
            return self._failed(TIMED_OUT, error), False
        except openai.APIConnectionError as error:
            raise self._fatal(f"{url} does not answer. Check that it is running", error) from None
        except openai.APIError as error:
            return self._failed(SERVER_ERROR, error), False
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            return self._failed(NO_COMPLETION, error), False
        self._failures = 0
        if ending == "length":
            return Answer(problem=CUT), True
        text = cleaned(text, self._teacher.fenced) if isinstance(text, str) else ""
        return Answer(text.encode(errors="replace").decode()), True

    def _complete(self, messages: Any) -> Any:
        """Many servers take no schema, and some models no temperature or max_tokens. So a request
        that is refused is tried without each of those, and then without all."""
        openai, options = self._openai, self._options
        fewer = [
            {key: x for key, x in options.items() if key != name} for name in reversed(options)
        ]
        *attempts, last = [options, *fewer, {}] if len(options) > 1 else [options, *fewer]
        for attempt in attempts:
            with suppress(openai.BadRequestError, openai.UnprocessableEntityError):
                return self._create(messages, attempt)
        return self._create(messages, last)

    def _create(self, messages: Any, options: dict[str, Any]) -> Any:
        model = self._teacher.model
        reply = self.client.chat.completions.create(model=model, messages=messages, **options)
        if refused := sorted(self._options.keys() - options.keys()):
            _LOG.warning("The teacher refuses %s, and is asked without.", " and ".join(refused))
            self._options = options
        return reply

    def _failed(self, problem: str, error: Exception) -> Answer:
        self._failures += 1
        if self._failures >= _MOST_FAILURES:
            what = f"{self._teacher.url} has failed {_MOST_FAILURES} times in a row ({problem})"
            raise self._fatal(what, error) from None
        return Answer(problem=problem)

    def _fatal(self, what: str, error: Exception) -> InputError:
        said = str(error).replace(self._key, "[the key]") if self._key else str(error)
        return InputError(
            f"{what} ({' '.join(said.split())[:300]}). "
            "The answers so far are kept, and the same command goes on from them."
        )


def cleaned(reply: str, fenced: bool = False) -> str:
    """A reply less its reasoning, and less what surrounds its one code block."""
    # Some chat templates open the block in the prompt, so only its end is sure to be here.
    text = reply.rpartition("</think>")[2].partition("<think>")[0].strip()
    blocks = [] if fenced else _FENCE.findall(text)
    return "".join(blocks[0]).strip() if len(blocks) == 1 else text
