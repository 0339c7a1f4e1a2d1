"""From a stream of bytes to lines of text."""

import codecs
import itertools
import lzma
import re
import zlib
from collections.abc import Iterator
from typing import IO

from beam_jobs.readers.rows import MAX_ROW_CHARACTERS, too_long
from keras_copy.errors import InputError

DECOMPRESSION_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError)
UNDECODED = re.compile("[\ud800-\udfff\uffff]")
"""What is no character. Bad bytes become U+FFFF, so that only their row is lost."""

MAX_BLANK_LINES = 2_000_000
"""In one stretch. Excel may write its million empty rows."""

_LINE_WIDTH = 100
"""A longer blank line counts as several."""
_BLOCK = 1 << 18
_LEAST_CONFIDENCE = 0.05
"""chardet gave Chinese files with a bad byte at most 0.03, and a sound line at least 0.08."""
_NOT_LATIN = re.compile(rb"[\x80-\xff]{8}")
"""Text with only an accent here and there gets little confidence even when the guess is right."""
_RARE = ("iso8859-15", "mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish")
"""Like the DOS code pages, these often tie with Windows-1252, and garble its € and quotes."""

codecs.register_error("keras_copy.mark", lambda error: ("\uffff", error.end))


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
            ends += sum(bool(line.strip()) for line in chunk.splitlines()[:-1])
            if ends >= 8 or sum(map(len, start)) > MAX_ROW_CHARACTERS / 4:
                break
        self._first = "".join(start).lstrip("\ufeff")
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
        decoder, held, lines, blank = None, "", 0, 0
        while True:
            try:
                block = stream.read(_BLOCK) + stream.readline(_BLOCK)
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
            ends = text.count("\n") + text.count("\r")
            lines += ends
            # Each character of content makes up for one blank line, so a few rows hide no flood.
            content = len("".join(text.split())) - sum(map(text.count, ',;"'))
            blank = max(0, blank + max(ends, len(text) // _LINE_WIDTH) - content)
            if blank > MAX_BLANK_LINES:
                raise InputError(
                    f"{self.file} has more than {MAX_BLANK_LINES:,} blank lines before line "
                    f"{lines:,}. Remove them."
                )
            if text:
                yield text.replace("\n\ufeff", "\n")  # marks of files that were concatenated
            if not block:
                return


def damaged(file: str, error: Exception, line: int = 1) -> InputError:
    cause = "the compressed data is cut short" if isinstance(error, EOFError) else error
    return InputError(
        f"{file} is damaged at or after line {line}: {cause}. Copy or download it again."
    )


def _recognise(file: str, block: bytes) -> str | None:
    """The encoding, or None for ASCII, which leaves it open."""
    if b"\0" not in block:
        # chardet takes UTF-8 with a single bad byte for some other encoding, and garbles it all.
        text = block.decode(errors="keras_copy.mark")
        bad = text.count("\uffff")
        if len(text) - len(text.encode("ascii", "ignore")) >= 2 * bad:
            return None if block.isascii() else "utf-8"

    import chardet

    eras = chardet.EncodingEra
    guess = chardet.detect(
        block,
        encoding_era=eras.ALL & ~eras.DOS,
        max_bytes=len(block),
        prefer_superset=True,
        exclude_encodings=_RARE,
    )
    doubtful = guess["confidence"] < _LEAST_CONFIDENCE and _NOT_LATIN.search(block)
    if not guess["encoding"] or doubtful:
        raise InputError(
            f"{file} is not text in an encoding that can be recognised, nor Parquet or xlsx. Save "
            "it as UTF-8, or name its encoding with --set read.encoding=NAME."
        )
    # A stray NUL is all that ASCII text is here for, and what follows it is likeliest UTF-8.
    plain = block.isascii() and not guess["encoding"].lower().startswith("utf")
    return None if plain else codecs.lookup(guess["encoding"]).name
