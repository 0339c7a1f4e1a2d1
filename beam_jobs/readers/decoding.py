"""From a stream of bytes to lines of text."""

import codecs
import itertools
import lzma
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any

from beam_jobs.readers.rows import MAX_ROW_CHARACTERS
from keras_copy.errors import InputError

DECOMPRESSION_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError)
UNDECODED = re.compile("[\ud800-\udfff]")
"""Bytes that the encoding does not allow become surrogates, so that only their row is lost."""

_BLOCK = 1 << 18
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEGACY = ["cp1252", "gb18030", "cp950"]
_RARER = ["cp932", "cp949", "cp1251"]
"""Considered only when there is enough text to tell them from the others."""


def _mark(error: Any) -> tuple[str, int]:
    return "\udcff", error.end


codecs.register_error("keras_copy.mark", _mark)


class Text:
    """A text file that is read once, with its beginning at hand to recognise it by."""

    def __init__(self, file: str, stream: IO[bytes], encoding: str | None) -> None:
        self.file = file
        self.encoding = encoding
        """None as long as there was only ASCII."""
        self._rest = self._decode(stream)
        start, ends = [], 0
        for chunk in self._rest:  # enough for a few whole rows, however long
            start.append(chunk)
            ends += chunk.count("\n") + chunk.count("\r")
            if ends >= 8 or sum(map(len, start)) > MAX_ROW_CHARACTERS / 4:
                break
        self._first = "".join(start).lstrip("\ufeff")
        if self._first.count("\0") > len(self._first) / 100 + 2:
            raise InputError(
                f"{file} is not text, Parquet or xlsx. Save it in one of these formats, or name "
                "its encoding with --set read.encoding=NAME."
            )
        more = next(self._rest, None)
        self._rest = itertools.chain([more or ""], self._rest)
        self.head = self._first.replace("\r", "\n")
        self.head_lines = self.head.split("\n")
        if more is not None and len(self.head_lines) > 1:
            self.head_lines.pop()  # it may be cut

    def chunks(self) -> Iterator[str]:
        return itertools.chain([self._first], self._rest)

    def lines(self, aligned: bool = False) -> Iterator[str]:
        """Lines without their ends. If they must stay `aligned`, a stray CR ends none."""
        ending = " " if aligned and self._first.count("\n") > self._first.count("\r") else "\n"
        rest, count = "", 0
        for chunk in self.chunks():
            lines = chunk.replace("\r", ending).split("\n")
            lines[0] = rest + lines[0]
            if len(lines[0]) > MAX_ROW_CHARACTERS:
                raise too_long(self.file, count + 1)
            rest = lines.pop()
            count += len(lines)
            yield from lines
        if rest.strip("\x1a"):
            yield rest

    def _decode(self, stream: IO[bytes]) -> Iterator[str]:
        decoder, held, lines = None, "", 0
        while True:
            try:
                block = stream.read(_BLOCK)
            except DECOMPRESSION_ERRORS as error:
                raise damaged(self.file, error, lines + 1) from None
            if decoder is None:
                self.encoding = self.encoding or _recognise(self.file, block)
                if self.encoding:
                    decoder = codecs.getincrementaldecoder(self.encoding)("keras_copy.mark")
            try:
                text = held + (decoder.decode(block, not block) if decoder else block.decode())
            except UnicodeError as error:
                raise InputError(
                    f"{self.file} is not {self.encoding} ({error}). Correct read.encoding."
                ) from None
            held = text[len(text.rstrip("\r")) :][-2:] if block else ""
            text = text.removesuffix(held)
            if "\r" in text:
                text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
            lines += text.count("\n")
            if text:
                yield text.replace("\n\ufeff", "\n")  # marks of files that were concatenated
            if not block:
                return


def damaged(file: str, error: Exception, line: int = 1) -> InputError:
    cause = "the compressed data is cut short" if isinstance(error, EOFError) else error
    return InputError(
        f"{file} is damaged at or after line {line}: {cause}. Copy or download it again."
    )


def too_long(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line}: a row is longer than the limit of {MAX_ROW_CHARACTERS:,} "
        "characters. Shorten it, or check the file's format and line ends."
    )


def _recognise(file: str, block: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if block.startswith(mark):
            return encoding
    wide = block.count(b"\0") > len(block) / 500 + 1
    if block.isascii() and not wide:
        return None
    # Text in another encoding seldom passes for UTF-8, so a few bad bytes mean damage.
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(block)
    bad = len(UNDECODED.findall(text))
    if not wide and len(text) - len(text.encode("ascii", "ignore")) >= 2 * bad:
        return "utf-8"

    from charset_normalizer import from_bytes

    if wide:
        best = from_bytes(block, cp_isolation=["utf_16_le", "utf_16_be", "utf_8"]).best()
        return best.encoding if best else "utf-8"
    lines = [line for line in block.splitlines() if not line.isascii()]
    sample = b"\n".join(lines[:-1] if len(block) == _BLOCK and len(lines) > 1 else lines)
    candidates = _LEGACY + _RARER * (sum(byte > 127 for byte in sample) > 100)
    best = from_bytes(sample, cp_isolation=candidates, threshold=0.5).best()
    if best is None:
        raise InputError(
            f"{file} is not UTF-8, and its encoding is unclear. Save it as UTF-8, or name the "
            "encoding with --set read.encoding=NAME."
        )
    return best.encoding
