"""Two small side outputs: each token's case, and the gap before it."""

from typing import Any, NamedTuple

from keras import ops

from keras_copy.layers.base import Block, Linear, register
from keras_copy.ops.indexing import argmax, one_hot, pick
from keras_copy.ops.tensors import IMPOSSIBLE, Inputs, Tensor, ahead, is_possible, shift
from keras_copy.text.tokens.tokenizer import Gap, Shape
from keras_copy.text.vocabulary.lexicon import Case

_AS_SOURCE = len(Gap)
_PREFERENCE_FOR_SOURCE = 0.1
_SELDOM = -4.0  # a logit: few words keep their gap when the word before them changes


class Spelling(NamedTuple):
    """Logits [batch, steps, choices]. The last choice of gap is "as in the source"."""

    cases: Tensor
    gaps: Tensor
    continues: Tensor  # bool [batch, steps]: the word before it is the one that the source has


@register
class Speller(Block):
    """Reads the decoder's output before and after each word, and the word's look in the source.

    `positions` [batch, steps] is where each word is in the source, or -1. If `lossless`, any copied
    word can bring along a gap that no other choice writes, such as a tab or an indent. Where the
    source's gap and a plain one are both right, training leans to the source's, unless the model
    `tidies_spaces`: it cannot see which gaps are odd, so it must then write plain ones everywhere.
    """

    def __init__(
        self, size: int = 32, lossless: bool = False, tidies_spaces: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.lossless, self.tidies_spaces = lossless, tidies_spaces
        self.from_outputs, self.from_source = Linear(2 * size), Linear(size)
        self.logits = Linear(len(Case) + len(Gap) + 1)

    def call(self, outputs: Tensor, words: Tensor, positions: Tensor, inputs: Inputs) -> Spelling:
        at, in_source = ops.maximum(positions, 0), positions >= 0
        before = pick(shift(inputs["source_words"], 1, 1, fill=-1), at)
        continues = in_source & ops.equal(before, shift(words, 1, 1))
        shapes = ops.where(in_source, pick(inputs["source_shapes"], at), 0)
        gaps = ops.where(continues, pick(inputs["source_gaps"], at), _AS_SOURCE)
        looks = [
            one_hot(shapes, len(Shape)),
            one_hot(shift(shapes, 1, 1), len(Shape)),
            one_hot(gaps, len(Gap) + 1),
        ]
        now, later = ops.split(self.from_outputs(outputs), 2, -1)
        later = ahead(later, 1)
        logits = self.logits(ops.relu(now + later + self.from_source(ops.concatenate(looks, -1))))
        no_source_case = ops.expand_dims(ops.where(in_source, 0.0, IMPOSSIBLE), -1)
        elsewhere = ops.where(positions > 0, _SELDOM, IMPOSSIBLE) if self.lossless else IMPOSSIBLE
        no_source_gap = ops.expand_dims(ops.where(continues, 0.0, elsewhere), -1)
        return Spelling(
            logits[..., : len(Case)] + no_source_case * one_hot(Case.SOURCE.value, len(Case)),
            logits[..., len(Case) :] + no_source_gap * one_hot(_AS_SOURCE, len(Gap) + 1),
            continues,
        )

    def choose(
        self, spelling: Spelling, positions: Tensor, inputs: Inputs
    ) -> tuple[Tensor, Tensor, Tensor]:
        """[batch, steps]: the likeliest Case and Gap, and whether that gap is the source's own."""
        gaps = argmax(spelling.gaps)
        in_source = pick(inputs["source_gaps"], ops.maximum(positions, 0))
        copied = gaps >= _AS_SOURCE
        return argmax(spelling.cases), ops.where(copied, in_source, gaps), copied

    def favour_source(self, spelling: Spelling, positions: Tensor, margin: float) -> Spelling:
        """Add `margin` to the source's own case and gap, for each word that is in its place."""
        first = ops.equal(positions, 0) & (ops.arange(ops.shape(positions)[1]) < 1)
        bonus = margin * ops.expand_dims(ops.cast(spelling.continues | first, "float32"), -1)
        return spelling._replace(
            cases=spelling.cases + bonus * one_hot(Case.SOURCE.value, len(Case)),
            gaps=spelling.gaps + bonus * one_hot(_AS_SOURCE, len(Gap) + 1),
        )

    def loss(self, spelling: Spelling, positions: Tensor, inputs: Inputs) -> Tensor:
        """[batch, steps]. Every choice that writes the target counts as right."""
        at = ops.maximum(positions, 0)
        same = ops.equal(pick(inputs["source_spellings"], at), inputs["target_spellings"])
        bits = inputs["target_cases"] + ops.cast(same, "int32") * 2**Case.SOURCE
        cases = ops.stack([(bits // 2**case) % 2 > 0 for case in Case], -1)
        gaps = [ops.equal(inputs["target_gaps"], gap.value) for gap in Gap]
        gaps.append(ops.equal(inputs["target_gaps"], pick(inputs["source_gaps"], at)))
        if self.lossless:
            spacings = inputs["target_spacings"]
            gaps[:-1] = [right & (spacings < 1) for right in gaps[:-1]]
            gaps[-1] &= ops.equal(spacings, pick(inputs["source_spacings"], at))
            gaps[-1] &= spelling.continues | (spacings > 0)
        preferred = Gap.SPACE.value if self.tidies_spaces else _AS_SOURCE
        return _loss(spelling.cases, cases, Case.SOURCE.value) + _loss(
            spelling.gaps, ops.stack(gaps, -1), preferred
        )


def _loss(logits: Tensor, right: Tensor, preferred: int) -> Tensor:
    """Ties lean to the `preferred` choice. The source's fits spellings that training never had."""
    log_probs = ops.log_softmax(logits)
    right = right & is_possible(logits)
    total = ops.logsumexp(ops.where(right, log_probs, IMPOSSIBLE), -1)
    lean = ops.where(right[..., preferred], log_probs[..., preferred], 0.0)
    return -ops.where(ops.any(right, -1), total, 0.0) - _PREFERENCE_FOR_SOURCE * lean
