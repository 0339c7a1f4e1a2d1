"""Runs concurrent requests together, in batches bounded by their padded token count.

Short and long rows have lanes of their own, with their threads, so neither waits for the other. A
lane never waits for company: a batch is whatever arrived while the one before it ran.
"""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
from grpc import StatusCode

from keras_copy.text.tokens.patterns import TOKEN
from serving.runtime.padding import join_rows
from serving.runtime.waiting import Abandoned, Requester, working_for
from serving.server.refusal import Refusal
from serving.server.target import Model

Tensors = Mapping[str, np.ndarray]

SHORT_TOKENS = 128
"""The longest row of the short lane."""
MAX_REPLY_VALUES = 5_000_000
"""For a request of several batches, whose outputs are all padded to the widest."""

_COUNTED_BYTES, _BYTES_PER_TOKEN = 8192, 8


@dataclass(eq=False)
class _Piece:
    """Rows of one request that fit one batch."""

    model: Model
    signature: str
    inputs: Tensors
    rows: int
    tokens: int
    """Of its longest row."""
    caller: Requester
    result: "Future[Tensors]" = field(default_factory=Future)

    def kind(self) -> object:
        """Equal for pieces that can share a batch."""
        shapes = sorted((key, value.shape[1:]) for key, value in self.inputs.items())
        return self.model, self.signature, tuple(shapes)


class Batcher:
    def __init__(self, batch_rows: int, batch_tokens: int, threads: int = 1) -> None:
        self._batch_rows, self._batch_tokens = batch_rows, batch_tokens
        self._lanes = _Lane(self._fits, threads), _Lane(self._fits, threads)

    def run(self, model: Model, signature: str, inputs: Tensors, caller: Requester) -> Tensors:
        """What `model.run` would give. All inputs have the same rows, at least one."""
        tokens = _count_tokens(inputs)
        # The longest first: it is the widest, and shows at once if the reply would be too large.
        pieces = sorted(self._split(tokens), key=lambda rows: -max(tokens[row] for row in rows))
        results = []
        # One piece at a time, so that a large request takes turns with the others.
        for rows in pieces:
            longest = max(tokens[row] for row in rows)
            part = {key: value[rows] for key, value in inputs.items()}
            piece = _Piece(model, signature, part, len(rows), longest, caller)
            results.append(self._lanes[_lane_of(longest)].run(piece))
            if len(pieces) == 1:
                return results[0]
            _check_reply_size(results[-1], len(tokens))
        order = np.argsort(np.concatenate(pieces))
        return {key: join_rows([result[key] for result in results])[order] for key in results[0]}

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()

    def _fits(self, rows: int, longest: int) -> bool:
        return rows <= self._batch_rows and rows * longest <= self._batch_tokens

    def _split(self, tokens: Sequence[int]) -> Iterator[list[int]]:
        """Group row numbers by length, each group in the request's order."""
        rows: list[int] = []
        for row in sorted(range(len(tokens)), key=tokens.__getitem__):
            same_lane = not rows or _lane_of(tokens[rows[0]]) == _lane_of(tokens[row])
            if rows and not (same_lane and self._fits(len(rows) + 1, tokens[row])):
                yield sorted(rows)
                rows = []
            rows.append(row)
        yield sorted(rows)


class _Lane:
    def __init__(self, fits: Callable[[int, int], bool], threads: int) -> None:
        self._fits = fits
        self._queue: list[_Piece] = []
        self._changed = threading.Condition()
        self._closed = False
        for _ in range(threads):
            threading.Thread(target=self._work, name="batch-lane", daemon=True).start()

    def run(self, piece: _Piece) -> Tensors:
        with self._changed:
            if self._closed:
                raise Refusal(StatusCode.UNAVAILABLE, "The server is shutting down.")
            self._queue.append(piece)
            self._changed.notify()
        try:
            return piece.result.result(piece.caller.seconds_left())
        except TimeoutError:
            with self._changed:
                if piece in self._queue:
                    self._queue.remove(piece)
            raise _too_late() from None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self) -> None:
        while batch := self._take():
            _run(batch)
            del batch  # An idle lane must not keep a retired model alive.

    def _take(self) -> list[_Piece]:
        """The oldest piece and all that can join it. Empty once closed and drained."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            if not self._queue:
                return []
            first, *others = self._queue
            batch, self._queue = [first], []
            kind, rows, longest = first.kind(), first.rows, first.tokens
            for piece in others:
                grown = rows + piece.rows, max(longest, piece.tokens)
                if self._fits(*grown) and piece.kind() == kind:
                    batch.append(piece)
                    rows, longest = grown
                else:
                    self._queue.append(piece)
            return batch


def _still_wanted(batch: Sequence[_Piece]) -> list[_Piece]:
    for piece in batch:
        if not piece.caller.waiting():
            piece.result.set_exception(_too_late())
    return [piece for piece in batch if not piece.result.done()]


def _run(batch: Sequence[_Piece]) -> None:
    if not (batch := _still_wanted(batch)):
        return
    first = batch[0]
    ends = np.cumsum([piece.rows for piece in batch])
    try:
        inputs = {key: np.concatenate([p.inputs[key] for p in batch]) for key in first.inputs}
        with working_for([piece.caller for piece in batch]):
            outputs = first.model.run(first.signature, inputs)
        for key, value in outputs.items():
            if np.shape(value)[:1] != (ends[-1],):
                message = f"The output {key} has not one row for each input."
                raise Refusal(StatusCode.FAILED_PRECONDITION, message)
    except Exception as error:
        if len(batch) == 1:
            first.result.set_exception(
                _too_late() if isinstance(error, Abandoned) else Refusal.of(error)
            )
        else:  # Halve until the culprit is alone, so that it fails no one else.
            _run(batch[: len(batch) // 2])
            _run(batch[len(batch) // 2 :])
        return
    for piece, end in zip(batch, ends, strict=True):
        piece.result.set_result({key: v[end - piece.rows : end] for key, v in outputs.items()})


def _check_reply_size(outputs: Tensors, rows: int) -> None:
    per_row = sum(math.prod(value.shape[1:]) for value in outputs.values())
    if rows * per_row > MAX_REPLY_VALUES:
        raise Refusal.invalid(
            f"The reply would hold more than {MAX_REPLY_VALUES} values, at {per_row} for each row. "
            "Send fewer rows at once."
        )


def _too_late() -> Refusal:
    return Refusal(StatusCode.DEADLINE_EXCEEDED, "The deadline passed before the answer was ready.")


def _lane_of(tokens: int) -> int:
    return int(tokens > SHORT_TOKENS)


def _count_tokens(inputs: Tensors) -> list[int]:
    """For each row, the tokens of its text, or the length of its second axis."""
    counts = np.ones(len(next(iter(inputs.values()))), np.int64)
    for value in inputs.values():
        if value.ndim > 1:
            counts = np.maximum(counts, value.shape[1])
        elif value.dtype.hasobject:
            counts = np.maximum(counts, np.fromiter(map(_tokens_in, value), int))
    return counts.tolist()


def _tokens_in(text: bytes) -> int:
    """An editing model reads all of a text, so its length counts however it begins."""
    counted = len(TOKEN.findall(text[:_COUNTED_BYTES].decode(errors="replace")))
    return max(counted, len(text) // _BYTES_PER_TOKEN)
