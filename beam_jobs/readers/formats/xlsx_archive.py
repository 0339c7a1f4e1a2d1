"""The zip archive of a workbook, with limits on what openpyxl is given to hold."""

import io
import zipfile
from contextlib import suppress
from typing import IO, Any
from xml.parsers import expat

from beam_jobs.readers.rows import MAX_ROW_CHARACTERS
from keras_copy.errors import InputError

MAX_SHARED_BYTES = 250_000_000
"""A workbook keeps the texts of all its cells in one part, which is held whole."""

_BYTES_FOR_AN_ELEMENT = 32
"""What an XML element counts for beside its length. Even an empty one takes memory."""


class LimitedArchive(zipfile.ZipFile):
    def __init__(self, file: str, stream: IO[bytes]) -> None:
        super().__init__(stream)
        self._file = file

    def open(self, name: Any, *args: Any, **options: Any) -> Any:
        part = _Part(self._file, super().open(name, *args, **options), self.getinfo(name))
        return io.BufferedReader(part)


class _Part(io.RawIOBase):
    """A part that is measured as it is read: from one row, or one shared text, to the next."""

    def __init__(self, file: str, stream: IO[bytes], info: zipfile.ZipInfo) -> None:
        self._file, self._stream, self._info = file, stream, info
        self._size = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.StartDoctypeDeclHandler = self._refuse_entities

    def readable(self) -> bool:
        return True

    def readall(self) -> bytes:
        if self._info.file_size > MAX_ROW_CHARACTERS:
            raise self._too_large(f"{self._info.filename} is larger", MAX_ROW_CHARACTERS)
        return super().readall()

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(len(buffer))
        self._size += len(block)
        with suppress(expat.ExpatError):  # openpyxl finds it too, and not every part is XML
            self._parser.Parse(block)
        if self._size > MAX_ROW_CHARACTERS:
            raise self._too_large("a row is longer", MAX_ROW_CHARACTERS)
        buffer[: len(block)] = block
        return len(block)

    def _start(self, name: str, _: Any) -> None:
        self._size += _BYTES_FOR_AN_ELEMENT
        tag = name.rpartition(":")[2]
        if tag in ("row", "si"):
            self._size = 0
        elif tag == "sst" and self._info.file_size > MAX_SHARED_BYTES:
            raise self._too_large("the texts of all cells are larger", MAX_SHARED_BYTES)

    def _refuse_entities(self, *_: Any) -> None:
        raise InputError(f"{self._file} has a DOCTYPE, which no spreadsheet writes. Save it again.")

    def _too_large(self, what: str, limit: int) -> InputError:
        return InputError(
            f"{self._file}: {what} than the limit of {limit:,} bytes. Shorten it, or save the "
            "sheet as CSV."
        )
