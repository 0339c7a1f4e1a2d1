"""A teacher's answers, and the file that keeps them so that none is asked for twice."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from keras_copy.errors import InputError
from keras_copy.storage.files import check_version

FORMAT_VERSION = 1
CUT = "cut at a length limit"
FAILURES = TIMED_OUT, SERVER_ERROR, NO_COMPLETION, UNFINISHED, REFUSED = (
    "timed out",
    "server error",
    "not a chat completion",
    "not finished",
    "refused",
)
"""The problems that asking again may cure. They say nothing of how good a teacher is."""


class Answer(NamedTuple):
    text: str = ""
    confidence: float | None = None
    """A chat server gives none."""
    problem: str | None = None
    """Why it cannot be used."""


@dataclass(frozen=True)
class AnswerCache:
    """One `teacher`'s answers by question, in SQLite. Questions are stored only as digests."""

    path: Path
    teacher: str

    def get(self, questions: Sequence[str]) -> dict[str, Answer]:
        query = "SELECT text, confidence, problem FROM answers WHERE key = ?"
        query += " AND (text <> '' OR confidence NOTNULL OR problem NOTNULL)"  # else a refusal
        with self._database() as database:
            rows = {x: database.execute(query, [self._key(x)]).fetchone() for x in questions}
        return {question: Answer(*row) for question, row in rows.items() if row}

    def put(self, answers: Mapping[str, Answer]) -> None:
        """Any thread may call it."""
        rows = [(self._key(question), *answer) for question, answer in answers.items()]
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)

    def _key(self, question: str) -> bytes:
        return hashlib.sha256(f"{self.teacher}\0{question}".encode(errors="replace")).digest()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                check_version(version or FORMAT_VERSION, FORMAT_VERSION, str(self.path))
                if not version:
                    columns = "key PRIMARY KEY, text, confidence, problem"
                    database.execute(f"CREATE TABLE IF NOT EXISTS answers ({columns})")
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path} cannot be used ({error}). If it is damaged, delete it."
            ) from None
