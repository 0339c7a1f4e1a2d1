"""Text to text as one graph: tokenize, number, encode, search, locate, spell."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.layers.base import Tensor
from keras_copy.layers.tensorflow_ops import pick
from keras_copy.model import Memory
from keras_copy.search.beam import BeamSearch, Hypotheses
from keras_copy.search.constraints import (
    BanPhrases,
    BanWords,
    BlockNgrams,
    Budget,
    Constraint,
    MinLength,
)
from keras_copy.search.sampling import Sampler
from keras_copy.settings import DecodeSettings
from keras_copy.text.characters import Class, token_class
from keras_copy.text.lexicon import Case, Lexicon, SourceIds, first_match
from keras_copy.text.restoration import Choices, Restored, restore, to_text
from keras_copy.text.tokenizer import (
    Shape,
    Splitter,
    Text,
    Tokens,
    Window,
    decode_text,
    split_tokens,
    tokenize,
    word_keys,
)
from keras_copy.text.vocabulary import END, PAD, START, UNK
from keras_copy.text.words import split_words, to_strings
from keras_copy.text_model import TextModel

_BATCH = 64


class Written(NamedTuple):
    """The `n_best` outputs of each source, as consecutive rows: [batch * n_best, steps]."""

    restored: Restored
    score: Tensor  # [rows]; IMPOSSIBLE where there is no output, as for an empty source
    copied: Tensor
    begin: Tensor  # code points of the input, or -1 unless the token was more copied than generated
    end: Tensor
    attention: Tensor  # [rows, steps, source tokens]
    source: Tokens


class Writer:
    """Runs a `TextModel` with the given search settings. Both exports are this graph."""

    def __init__(self, model: TextModel, decode: DecodeSettings | None = None) -> None:
        self.model, self.decode = model, decode or DecodeSettings()
        self.window = Window.for_source(model.text)
        self.lexicon = Lexicon(model.vocabulary)
        longest = model.vocabulary.longest_target or model.text.max_target_tokens
        self.max_length = self.decode.max_length or max(
            longest + longest // 4 + 1, self.decode.min_length
        )
        self._banned = self._phrase_keys(self.decode.banned)

    def predict(self, sources: Sequence[str]) -> list[str]:
        """The best output for each source, from the model's present weights."""
        return [
            text.decode()
            for start in range(0, len(sources), _BATCH)
            for text in self._predict(to_strings(sources[start : start + _BATCH])).numpy()
        ]

    def write(self, text: Text, n_best: Tensor = 1, split: Splitter = split_tokens) -> Written:
        tokens = tokenize(text, self.window, split)
        ids = self.lexicon.number_source(tokens)
        memory = self.model.encode(self.lexicon.source_features(tokens, ids))
        found = self._search(tokens, ids, memory, n_best)
        rows = tf.range(tf.shape(tokens.keys)[0] * n_best) // n_best
        tokens, ids, memory = tf.nest.map_structure(
            lambda x: None if x is None else tf.gather(x, rows), (tokens, ids, memory)
        )
        best = (tf.reshape(x[:, :n_best], [-1, *x.shape[2:]]) for x in found)
        return self._finish(tokens, ids, memory, Hypotheses(*best))

    @cached_property
    def _predict(self) -> Callable[[Tensor], Tensor]:
        return tf.function(
            lambda sources: to_text(self.write(decode_text(sources, self.window)).restored),
            input_signature=[tf.TensorSpec([None], tf.string)],
            autograph=False,
        )

    def _search(self, tokens: Tokens, ids: SourceIds, memory: Memory, n_best: Tensor) -> Hypotheses:
        decode, mask = self.decode, memory.source.mask

        def uncovered(state: dict[str, Tensor]) -> Tensor:
            logs = tf.math.log(tf.clip_by_value(state["attention"], 1e-9, 1.0))
            return decode.coverage_penalty * tf.reduce_sum(tf.where(mask[:, None], logs, 0.0), -1)

        sampler = None
        if decode.top_k or decode.top_p < 1:
            places = tf.cast(tf.range(tf.shape(mask)[1]) + 1, tf.int64)
            keys = tf.reduce_sum(tokens.keys % 1_000_000_007 * places, 1) % 1_000_000_007
            sampler = Sampler(tf.cast(keys, tf.int32), decode.seed, decode.top_k, decode.top_p)
        search = BeamSearch(
            decode.beam,
            self.max_length,
            decode.length_penalty,
            self._constraints(tokens, ids),
            uncovered if decode.coverage_penalty else None,
            sampler,
        )
        step, state = self.model.stepper(
            memory,
            decode.beam,
            self.max_length + 1,
            hard_switch=decode.switch == "hard",
            sum_attention=decode.coverage_penalty > 0,
        )
        return search(step, state, mask[:, 0], n_best)

    def _constraints(self, tokens: Tokens, ids: SourceIds) -> list[Constraint]:
        decode = self.decode
        rows, positions = tf.shape(ids.words)[0], tf.shape(ids.words)[1]
        id_limit = len(self.model.vocabulary) + positions
        rules: list[Constraint] = [BanWords([PAD, START] + [UNK] * decode.ban_unknown)]
        if decode.min_length:
            rules.append(MinLength(decode.min_length))
        if decode.block_ngrams:
            rules.append(BlockNgrams(decode.block_ngrams, id_limit))
        if decode.banned:
            keys = tf.tile(self._banned.reshape(1, -1), [rows, 1])
            phrases = tf.reshape(self.lexicon.number_target(keys, ids), [-1, *self._banned.shape])
            rules.append(BanPhrases(phrases, id_limit))
        if decode.max_characters:
            rules.append(Budget(self._character_costs(tokens, ids), decode.max_characters + 1))
        return rules

    def _character_costs(self, tokens: Tokens, ids: SourceIds) -> Tensor:
        """[batch, ids]: a word's length, and a space if it is of letters or digits.

        Spaces are chosen after the search, so this is an estimate; `restore` holds the limit.
        """
        vocabulary = self.model.vocabulary
        known = [len(w) + (token_class(w[0]) < Class.HAN) for w in vocabulary.spellings]
        known[END] = 0
        costs = tokens.end - tokens.begin + tf.cast(tokens.shapes < Shape.HAN.value, tf.int32)
        extended = tf.zeros_like(costs) + tf.range(tf.shape(costs)[1]) + len(vocabulary)
        unknown = pick(costs, first_match(extended, ids.words))
        return tf.concat([tf.zeros_like(costs[:, :1]) + known, unknown], 1)

    def _finish(self, tokens: Tokens, ids: SourceIds, memory: Memory, found: Hypotheses) -> Written:
        """One teacher-forced pass over the outputs, which the search so need not carry along."""
        model = self.model
        steps = tf.reduce_max(found.lengths) + 1
        words = found.words[:, :steps]
        readout, scores = model.decode(memory, found.feeds[:, :steps])
        positions, copied = model.head.locate(scores, memory.source, words)
        cases, gaps = tf.where(copied > 0.5, Case.SOURCE.value, Case.USUAL.value), None
        if model.speller is not None:
            spelling = model.speller(readout.output, words, positions, memory.inputs)
            cases, gaps = model.speller.choose(spelling, positions, memory.inputs)
        restored = restore(
            Choices(words, positions, cases, gaps, found.lengths),
            tokens,
            ids,
            self.lexicon,
            self.window.token_length,
            self.decode.max_characters,
        )
        copied = tf.where(
            (tf.range(steps) < restored.count[:, None]) & (positions >= 0), copied, 0.0
        )
        begin, end = (
            tf.where(
                copied > 0.5, pick(x, tf.maximum(positions, 0)) + tokens.text.offset[:, None], -1
            )
            for x in (tokens.begin, tokens.end)
        )
        return Written(
            restored, found.scores, copied, begin, end, tf.exp(readout.attention), tokens
        )

    def _phrase_keys(self, phrases: Sequence[str]) -> np.ndarray:
        """[phrases, longest] keys, padded with zeros in front."""
        window = self.window._replace(characters=max(map(len, phrases), default=1), tokens=2**16)
        keys = [word_keys(words.folded()) for words in split_words(phrases, window)]
        if not all(map(len, keys)):
            raise InputError("decode.banned holds a phrase with no words. Take it out.")
        longest = max(map(len, keys), default=0)
        return np.array([np.pad(row, (longest - len(row), 0)) for row in keys], np.int64)
