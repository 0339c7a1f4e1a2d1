"""Requests to an OpenAI-compatible server: its key, its pauses, and the options that it takes."""

import ipaddress
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Lock
from typing import Any
from urllib.parse import urlsplit

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from beam_jobs.labelling.answers import NO_COMPLETION, SERVER_ERROR, TIMED_OUT
from keras_copy.errors import InputError

KEY = "OPENAI_API_KEY"
"""The environment variable that holds the key."""

_LOG = logging.getLogger(__name__)
_RETRIES = 4  # of a 429, a 5xx or a lost connection, with waits that grow or that the server sets
_MOST_FAILURES = 10  # in a row
_ROWS_TO_SETTLE = 3
_SHORT_PAUSE = 10  # seconds


class Failed(Exception):
    """One request did, and others may not."""

    def __init__(self, problem: str) -> None:
        self.problem = problem


class OutOfTime(BaseException):
    """The server wants no request before the deadline. Its client would retry an `Exception`."""


class Connection:
    """Threads share it. `forms` are the options that a request may have, the best first."""

    def __init__(
        self, url: str, timeout: float, forms: Sequence[dict[str, Any]], deadline: float
    ) -> None:
        import openai

        self._openai, self._url, self._deadline = openai, url, deadline
        self._forms, self._taken, self._settling = forms, list[int](), Lock()
        self._failures, self._resume, self.closed = 0, 0.0, Event()
        is_local = _is_loopback(urlsplit(url).hostname or "")
        self._is_private = is_local or url.startswith("https://")
        self._key = os.environ.get(KEY, "").strip() if self._is_private else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY} holds characters that no key has. Set it again.")
        self.client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",  # A local server needs no key, but the client does.
            max_retries=_RETRIES,
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(
                trust_env=not is_local,  # A proxy is another machine.
                event_hooks={"request": [self._wait], "response": [self._note_pause]},
            ),
        )

    def complete(self, model: str, messages: Any) -> Any:
        """The reply's first choice. It raises `InputError` if no further request could succeed."""
        openai, url = self._openai, self._url
        try:
            choice = self._in_some_form(model, messages).choices[0]
            choice.message.content  # noqa: B018  (fails if it is something else)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            unsent = "wants a key, which is never sent to another machine over http. Use https"
            cause = f"refuses the key in {KEY}" if self._is_private else unsent
            raise self._fatal(f"{url} {cause}", error) from None
        except openai.NotFoundError as error:
            remedy = "Check teacher.model, and whether the URL should end in /v1"
            raise self._fatal(f"{url} knows no such model or path. {remedy}", error) from None
        except openai.APITimeoutError as error:
            raise self._failed(TIMED_OUT, error) from None
        except openai.APIConnectionError as error:
            raise self._fatal(f"{url} does not answer. Check that it is running", error) from None
        except openai.APIError as error:
            raise self._failed(SERVER_ERROR, error) from None
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise self._failed(NO_COMPLETION, error) from None
        self._failures = 0
        return choice

    def _in_some_form(self, model: str, messages: Any) -> Any:
        """A refusal may be the row's own fault. So rows try each form in turn until a few have
        been answered, and only then is the best one that any of them took kept for all."""
        openai, create = self._openai, self.client.chat.completions.create
        if len(self._taken) >= _ROWS_TO_SETTLE or 0 in self._taken:
            return create(model=model, messages=messages, **self._forms[min(self._taken)])
        for number, form in enumerate(self._forms):
            try:
                reply = create(model=model, messages=messages, **form)
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                if form is self._forms[-1]:
                    raise
            else:
                self._took(number)
                return reply

    def _took(self, number: int) -> None:
        with self._settling:
            self._taken.append(number)
            lost = self._forms[0].keys() - self._forms[min(self._taken)].keys() - {"max_tokens"}
            if lost and len(self._taken) == _ROWS_TO_SETTLE:
                names = " and ".join(sorted(lost))
                _LOG.warning("The teacher refuses %s, and is asked without.", names)

    def _note_pause(self, response: Any) -> None:
        """The client itself pauses only one thread, and for no more than a minute or two."""
        with suppress(KeyError, InvalidHeader):
            seconds = Retry().parse_retry_after(response.headers["retry-after"])
            if response.is_error and seconds > _SHORT_PAUSE:
                if self._resume < time.time():
                    _LOG.warning("The teacher asks for a pause of %d seconds.", seconds)
                self._resume = max(self._resume, time.time() + seconds)
                del response.headers["retry-after"]

    def _wait(self, request: Any) -> None:
        while (seconds := self._resume - time.time()) > 0:
            if self._resume > self._deadline or self.closed.wait(seconds):
                raise OutOfTime

    def _failed(self, problem: str, error: Exception) -> Exception:
        self._failures += 1
        if self._failures < _MOST_FAILURES:
            return Failed(problem)
        what = f"{self._url} has failed {_MOST_FAILURES} times in a row ({problem})"
        return self._fatal(what, error)

    def _fatal(self, what: str, error: Exception) -> InputError:
        said = str(error).replace(self._key, "[the key]") if self._key else str(error)
        return InputError(
            f"{what} ({' '.join(said.split())[:300]}). "
            "The answers so far are kept, and the same command goes on from them."
        )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
