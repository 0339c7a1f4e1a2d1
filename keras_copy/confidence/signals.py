"""What can tell whether an output is right. A graph gives those of these signals that it has."""

from typing import Literal, NamedTuple


class Signal(NamedTuple):
    """What is believed of a signal's weight before any dev row is seen."""

    prior: float
    """Its weight in a model that was never calibrated, which every fit leans towards."""
    deviation: float
    """Around the prior. It keeps a fit to few rows modest."""
    sign: Literal[-1, 0, 1]
    """Of the weight, or 0 for either. It keeps an output that is worse than any dev row's from
    looking better."""
    strange: float = 0.0
    """How it makes a row unfamiliar: one over the least standard deviation that it is taken to
    have. Rows from a template hardly vary, and one unknown name must not make input unfamiliar."""


SIGNALS = {
    "probability": Signal(0.0, 0.5, 1),  # of its words, as log-odds
    "margin": Signal(0.4, 0.5, 1, -1.0),  # -log(-log p), where p is that each word beats its rivals
    "spelled": Signal(0.4, 0.5, 1),  # log-odds of that, and of each word's case and gap too
    "weakest": Signal(0.0, 0.5, 1),  # log-probability of its least likely word
    "reading": Signal(0.7, 0.5, 1, -0.5),  # log-odds of a tagger's calls with all their values
    "kinds": Signal(0.0, 0.3, 1, -0.5),  # log-odds of their kinds alone
    "wording": Signal(0.0, 0.3, -1, 1 / 0.6),  # "rarity" of the words that are in no value
    "length": Signal(0.0, 0.5, 0),  # logarithm of its words
    "loop": Signal(-10.0, 2.0, -1),  # share of its words that repeat a phrase more than the source
    "cut": Signal(-10.0, 3.0, -1),  # 1 if it stopped at a length limit
    "truncated": Signal(-2.0, 2.0, -1),  # 1 if the model read only part of the source
    "rarity": Signal(0.0, 0.3, -1, 1 / 0.6),  # of the source's words: 0 if common, to 7 if unknown
}
