"""The failure of a request, with the status that TensorFlow Serving gives for it."""

import logging
from typing import Self

from grpc import StatusCode

from keras_copy.errors import InputError

_CODES = {code.value[0]: code for code in StatusCode}
_LONGEST_MESSAGE = 1024


class Refusal(Exception):
    def __init__(self, code: StatusCode, message: str) -> None:
        # gRPC carries the message in a header, whose size clients limit.
        cut = message.encode(errors="replace")[:_LONGEST_MESSAGE]
        super().__init__(cut.decode(errors="ignore"))
        self.code = code

    @classmethod
    def invalid(cls, message: str) -> Self:
        return cls(StatusCode.INVALID_ARGUMENT, message)

    @classmethod
    def of(cls, error: Exception) -> "Refusal":
        """TensorFlow's errors keep their code, which is gRPC's. Unforeseen ones are INTERNAL."""
        if isinstance(error, Refusal):
            return error
        if isinstance(error, InputError):  # About a model, since a bad request is a Refusal.
            return cls(StatusCode.FAILED_PRECONDITION, str(error))
        code = _CODES.get(getattr(error, "error_code", None), StatusCode.INTERNAL)
        return cls(code, getattr(error, "message", None) or f"{type(error).__name__}: {error}")

    @classmethod
    def logged(cls, error: Exception) -> "Refusal":
        """As `of`, for a request's handler: anything but a refusal is our fault, and is logged."""
        if not isinstance(error, Refusal):
            logging.getLogger(__name__).error("A request failed.", exc_info=error)
        # A traceback would tie the parsed request into a cycle, and keep it in memory.
        refusal = cls.of(error.with_traceback(None))
        return cls(refusal.code, str(refusal))
