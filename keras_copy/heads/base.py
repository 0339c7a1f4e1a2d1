"""The interface of a copy head.

A mechanism only has to say how probability is shared between words and source positions: its
`call` returns `Scores`. The log-probability of a target and the candidates of a search follow from
those, and neither builds a distribution over the extended vocabulary.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from keras_copy.layers.attention import Scorer, ScorerKind
from keras_copy.layers.base import Block, Linear, Readout, Source
from keras_copy.layers.dropout import Dropout
from keras_copy.ops.indexing import argmax, pick, place, split_at, top_k
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, mask_logits, matches
from keras_copy.search.candidates import Candidates
from keras_copy.text.vocabulary.ids import END, UNK

_SMALLEST = 1e-37
_FAR = 60.0


class Scores(NamedTuple):
    """Log-probabilities of a step's outcomes. The two together sum to one."""

    generate: Tensor  # [batch, steps, vocabulary_size]
    copy: Tensor  # [batch, steps, positions]

    def switched(self) -> "Scores":
        """A hard switch at 0.5. The other side stays just possible, for when an end is forced."""
        copying = ops.cast(ops.sum(ops.exp(self.copy), -1, keepdims=True) > 0.5, "float32")
        return Scores(self.generate - _FAR * copying, self.copy - _FAR * (1 - copying))

    def above(self, least: Tensor | None) -> "Scores":
        """The words whose log-probability is below `least` stay just possible."""
        if least is None:
            return self
        return self._replace(
            generate=self.generate - _FAR * ops.cast(self.generate < least, "float32")
        )


class Links(NamedTuple):
    """Which outcomes write the same word. It depends on the source alone."""

    same: Tensor  # float [batch, positions, positions]
    listed: Tensor  # int32 [batch, positions]: the word if it can be generated, or else 0
    unlisted: Tensor  # float [batch, 1, positions]: IMPOSSIBLE where it cannot
    later: Tensor  # the same shape: IMPOSSIBLE but at a word's first position
    in_source: Tensor  # float [batch, vocabulary_size]: IMPOSSIBLE for the source's words


class CopyHead(Block):
    """Base of the mechanisms. `head(readout, source)` gives `Scores`.

    Args:
        vocabulary_size: Ids below it can be generated. Any other id can only be copied.
        hidden_size: Width of a layer over the decoder's output and context. With 0, words and
            positions are scored from the output alone.
        activation: That layer's activation: one of Keras's, or "glu".
        scorer: How the head scores positions; None reuses `readout.attention`.
        scorer_size: Width of that scorer.
        dropout: Dropout on the hidden layer.
        reads_input: Whether that layer also reads `readout.inputs`.
        unknown_id: The word that stands for a target that the head cannot write.

    Positions outside `source.mask` get no probability.
    """

    copies = True
    """False if the head never gives a position any probability."""
    sums_positions = True
    """Whether a word's probability is the sum of its outcomes, or they compete."""

    def __init__(
        self,
        vocabulary_size: int,
        hidden_size: int = 256,
        activation: str = "tanh",
        scorer: ScorerKind | None = "dot",
        scorer_size: int = 128,
        dropout: float = 0.0,
        unknown_id: int = UNK,
        reads_input: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.unknown_id = vocabulary_size, unknown_id
        self.reads_input, self.glu = reads_input, activation == "glu"
        hidden = (2 * hidden_size, None) if self.glu else (hidden_size, activation)
        self.hidden_layer = Linear(*hidden) if hidden_size else None
        self.word_layer = Linear(vocabulary_size, name="words")
        self.scorer = Scorer(scorer, scorer_size) if scorer and self.copies else None
        self.dropout = Dropout(dropout)

    def __call__(self, readout: Readout, source: Source, *args: Any, **kwargs: Any) -> Scores:
        # A functional model that is loaded from a file passes plain lists.
        return super().__call__(Readout(*readout), Source(*source), *args, **kwargs)

    def call(
        self, readout: Readout, source: Source, keys: Tensor | None = None, training: bool = False
    ) -> Scores:
        """Share out one step's probability. `keys` is `self.keys(source)`, if that is known."""
        raise NotImplementedError

    def keys(self, source: Source) -> Tensor | None:
        """What `call` needs of the source at every step."""
        return None if self.scorer is None else self.scorer.keys(source.states)

    def hidden(self, readout: Readout, training: bool = False) -> Tensor:
        """The vector that words and positions are scored from."""
        if self.hidden_layer is None:
            return readout.output
        inputs = readout.inputs if self.reads_input else None
        hidden = self.hidden_layer(join(readout.output, readout.context, inputs))
        if self.glu:  # Dauphin et al. 2017, doubled so that an even gate changes no scale
            values, gates = ops.split(hidden, 2, -1)
            hidden = 2 * values * ops.sigmoid(gates)
        return self.dropout(hidden, training=training)

    def position_logits(
        self, hidden: Tensor, readout: Readout, source: Source, keys: Tensor | None = None
    ) -> Tensor:
        """Masked logits [batch, steps, positions]."""
        if self.scorer is not None:
            keys = self.keys(source) if keys is None else keys
            return mask_logits(self.scorer(hidden, keys, readout.features), source.mask)
        if readout.attention is None:
            raise ValueError("A head with scorer=None needs `attention` in its Readout.")
        return mask_logits(readout.attention, source.mask)

    def log_prob(self, scores: Scores, source: Source, targets: Tensor) -> Tensor:
        """[batch, steps]: the log-probability of `targets`, which are extended ids.

        A word that can be neither generated nor copied is scored as `unknown_id`.
        """
        generated, where = self.outcomes(scores, source, targets)
        copied = ops.logsumexp(ops.where(where, scores.copy, IMPOSSIBLE), -1)
        return ops.logsumexp(ops.stack([generated, copied], -1), -1)

    def outcomes(self, scores: Scores, source: Source, words: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of generating `words`, and the positions that would copy them."""
        where = matches(words, source.words) & ops.expand_dims(source.mask & self.copies, 1)
        generable = words < self.vocabulary_size
        generated = pick(scores.generate, ops.where(generable, words, self.unknown_id), 2)
        return ops.where(generable | ~ops.any(where, -1), generated, IMPOSSIBLE), where

    def locate(self, scores: Scores, source: Source, words: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's likeliest source position, or -1, and the probability that it was copied."""
        generated, where = self.outcomes(scores, source, words)
        copies = ops.where(where, scores.copy, 2 * IMPOSSIBLE)
        copied = ops.logsumexp(copies, -1) if self.sums_positions else ops.max(copies, -1)
        positions = ops.where(ops.any(where, -1), argmax(copies), -1)
        return positions, ops.sigmoid(ops.clip(copied - generated, -30.0, 30.0))

    def links(self, source: Source) -> Links:
        words, mask = source.words, source.mask & self.copies
        same = ops.cast(matches(words, words) & ops.expand_dims(mask, 1), "float32")
        first = mask & ops.equal(argmax(same), ops.arange(ops.shape(words)[1]))
        generable = mask & (words < self.vocabulary_size)
        listed = ops.where(generable, words, 0)
        in_source = place(ops.cast(generable & first, "float32"), listed, self.vocabulary_size)
        unlisted, later = (
            ops.expand_dims(ops.where(x, 0.0, IMPOSSIBLE), 1) for x in (generable, first)
        )
        return Links(ops.swapaxes(same, 1, 2), listed, unlisted, later, in_source * IMPOSSIBLE)

    def candidates(self, scores: Scores, source: Source, links: Links | None = None) -> Candidates:
        """One candidate for each word: those of the vocabulary, then those of the source.

        A word that is in both stands at its first position in the source.
        """
        links = self.links(source) if links is None else links
        vocabulary = ops.zeros_like(source.words[:, :1]) + ops.arange(self.vocabulary_size)
        log_probs = scores.generate + ops.expand_dims(links.in_source, 1)
        return self._offer(vocabulary, log_probs, scores, source, links)

    def likeliest(self, scores: Scores, source: Source, links: Links, count: int) -> Candidates:
        """Of `candidates`, END and at least each beam's `count` likeliest others.

        A search then passes over the vocabulary once, and all its rules work on a few columns.
        """
        beams, each = scores.generate.shape[1], count + 1
        if type(self).candidates is not CopyHead.candidates or (
            4 * beams * each > self.vocabulary_size
        ):
            return self.candidates(scores, source, links)
        best, words = top_k(scores.generate, each)
        # A word of the source stands there, with no less probability. END stands last.
        best += pick(links.in_source, words) + ops.where(ops.equal(words, END), IMPOSSIBLE, 0.0)
        others = (1 - np.eye(beams, dtype="float32").repeat(each, 1)) * IMPOSSIBLE
        log_probs = [ops.tile(best, (1, 1, beams)) + others, scores.generate[..., END : END + 1]]
        words = ops.pad(ops.reshape(words, (-1, beams * each)), [(0, 0), (0, 1)], "constant", END)
        return self._offer(words, ops.concatenate(log_probs, -1), scores, source, links)

    def _offer(
        self, words: Tensor, log_probs: Tensor, scores: Scores, source: Source, links: Links
    ) -> Candidates:
        """These generated `words` [batch, n], then the source's."""
        generated = ops.exp(pick(scores.generate, links.listed, 1, 2) + links.unlisted)
        if self.sums_positions:
            total = generated + ops.matmul(ops.exp(scores.copy), links.same)
        else:
            each = ops.expand_dims(ops.exp(scores.copy), -1) * ops.expand_dims(links.same, 1)
            total = ops.maximum(generated, ops.max(each, 2))
        log_probs = ops.concatenate([log_probs, ops.log(total + _SMALLEST) + links.later], -1)
        return Candidates(log_probs, ops.concatenate([words, source.words], -1))


def join(*parts: Tensor | None) -> Tensor:
    """Concatenate the parts of a readout that the decoder gave."""
    return ops.concatenate([part for part in parts if part is not None], -1)


def gated(gate: Tensor, word_logits: Tensor, position_logits: Tensor) -> Scores:
    """Two softmaxes, of which words get sigmoid(gate) [batch, steps, 1] and positions the rest."""
    generates, copies = ops.split(ops.log_softmax(gate * np.array([1, 0], "float32")), 2, -1)
    return Scores(
        ops.log_softmax(word_logits) + generates, ops.log_softmax(position_logits) + copies
    )


def joint(word_logits: Tensor, position_logits: Tensor) -> Scores:
    """One softmax over words and positions."""
    size = word_logits.shape[-1]
    log_probs = ops.log_softmax(ops.concatenate([word_logits, position_logits], -1))
    return Scores(*split_at(log_probs, size))
