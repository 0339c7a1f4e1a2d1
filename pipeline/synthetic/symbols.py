"""The papers' synthetic tasks. A symbol is a letter and digits, so it is one token."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, cycle

SYMBOLS = tuple(f"s{i}" for i in range(1000))
RULE_TYPES = {
    "x->0": ("x", ""),
    "x->x": ("x", "x"),
    "x->xx": ("x", "xx"),
    "xy->x": ("xy", "x"),
    "xy->xy": ("xy", "xy"),
}
_RULES_PER_TYPE = 40
_RULES_SEED = 2016  # apart from the sampling seed: training and test share their rules

WORDS = tuple(f"w{i}" for i in range(600))  # commonest first
SHORTLIST = WORDS[:540]
_DECAY = 0.998
_WORDS_PER_ROW = 7


@dataclass(frozen=True)
class Rule:
    """Two sequences of symbols and the variables `x` and `y`."""

    type: str
    source: tuple[str, ...]
    target: tuple[str, ...]


def make_rules() -> list[Rule]:
    """The 200 rules, with the five types in turn."""
    draw = random.Random(_RULES_SEED)

    def side(variables: str) -> tuple[str, ...]:
        symbols = draw.choices(SYMBOLS, k=draw.randint(5, 20))
        places = draw.sample(range(len(symbols)), len(variables))
        for place, variable in zip(places, variables, strict=True):
            symbols[place] = variable
        return tuple(symbols)

    return [
        Rule(name, side(source), side(target))
        for _ in range(_RULES_PER_TYPE)
        for name, (source, target) in RULE_TYPES.items()
    ]


def rules(draw: random.Random) -> Iterator[dict[str, str]]:
    """CopyNet's task (Gu et al. 2016): each rule in turn, with 1 to 15 symbols for a variable."""
    for rule in cycle(make_rules()):
        fillers = {name: " ".join(draw.choices(SYMBOLS, k=draw.randint(1, 15))) for name in "xy"}
        yield {
            "source": " ".join(fillers.get(symbol, symbol) for symbol in rule.source),
            "target": " ".join(fillers.get(symbol, symbol) for symbol in rule.target),
            "type": rule.type,
        }


def rarest(draw: random.Random) -> Iterator[dict[str, str]]:
    """A variant of Gulcehre et al.'s task (2016): name the least probable of seven words.

    Word k has a probability in proportion to 0.998 ** k, so a third of the answers lie outside
    `SHORTLIST`.
    """
    ranks = range(len(WORDS))
    cumulative = list(accumulate(_DECAY**rank for rank in ranks))
    while True:
        row = draw.choices(ranks, cum_weights=cumulative, k=_WORDS_PER_ROW)
        yield {
            "source": " ".join(WORDS[rank] for rank in row),
            "target": WORDS[max(row)],
            "type": "shortlist" if max(row) < len(SHORTLIST) else "pointer",
        }
