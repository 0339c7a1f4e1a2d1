"""A task whose answers must be copied exactly: white space, parts of words, digits and Hangul."""

import random
from collections.abc import Callable, Iterator
from itertools import cycle

from pipeline.synthetic import details

_GAPS = (" ", " ", "  ", "   ", "\t", "\xa0", "\n", "\r\n", "\n  ", "\n    ", "\n\t", "\n\n")
_UNITS = ("MB", "GB", "kg", "ms", "px", "Hz")
_VERBS = ("get", "set", "find", "load")
_PARTICLES = ("에게", "님께", "한테", "씨에게")


def verbatim(draw: random.Random) -> Iterator[dict[str, str]]:
    kinds: dict[str, Callable[[random.Random], tuple[str, str]]] = {
        "white space": _white_space,
        "parts of words": _parts_of_words,
        "repeated digits": _repeated_digits,
        "hangul": _hangul,
    }
    for kind, make in cycle(kinds.items()):
        source, target = make(draw)
        yield {"source": source, "target": target, "type": kind}


def _white_space(draw: random.Random) -> tuple[str, str]:
    words = [details.first_name(draw) for _ in range(draw.randint(2, 6))]
    text = words[0] + "".join(draw.choice(_GAPS) + word for word in words[1:])
    return f"keep: {text}", text


def _parts_of_words(draw: random.Random) -> tuple[str, str]:
    if draw.random() < 0.5:
        size = draw.randint(1, 9999)
        return f"{details.first_name(draw)} measured {size}{draw.choice(_UNITS)}", f"size {size}"
    noun = details.first_name(draw)
    return f"call {draw.choice(_VERBS)}{noun}Name()", f"type {noun}"


def _repeated_digits(draw: random.Random) -> tuple[str, str]:
    few = [str(draw.randint(0, 255)), *draw.sample("01279", 2)]
    code = ".".join(draw.choices(few, k=draw.randint(3, 4)))
    return f"{details.first_name(draw)} asks for {code} today", f"use {code}"


def _hangul(draw: random.Random) -> tuple[str, str]:
    name = "".join(chr(draw.randint(0xAC00, 0xD7A3)) for _ in range(draw.randint(2, 4)))
    return f"내일 {name}{draw.choice(_PARTICLES)} 전화해 줘", f"전화 {name}"
