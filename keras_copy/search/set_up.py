"""From `DecodeSettings` and a batch of sources to the constraints of their search."""

import string
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import compact, pick, place
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, after, before, matches
from keras_copy.search.constraints import (
    BanPhrases,
    BanRange,
    BanWords,
    BlockNgrams,
    Constraint,
    CostLimit,
    MinLength,
)
from keras_copy.search.grounding import Grounding
from keras_copy.settings import CUTTING_UNITS, LONGEST_TOKEN, DecodeSettings
from keras_copy.text.tokens import compounds
from keras_copy.text.tokens.characters import MAGNITUDES, Class, fold, is_mark, token_class
from keras_copy.text.tokens.keys import hash_codes, token_codes, word_keys
from keras_copy.text.tokens.tokenizer import Shape, Tokenizer, Tokens, describe
from keras_copy.text.tokens.whole_words import WholeWords
from keras_copy.text.tokens.words import split_words
from keras_copy.text.vocabulary.ids import BYTE_IDS, END, PAD, SPECIAL_WORDS, START, UNK
from keras_copy.text.vocabulary.lexicon import Lexicon, SourceIds, first_match

_MOST_PARTS = 4
_LETTERS = (Class.LETTER, Class.CAPITAL)
_NO_DIGITS = string.ascii_letters + string.punctuation + string.whitespace
"""Any byte beyond ASCII could be part of a digit."""


class DecodeConstraints:
    """What one model may write under one set of settings."""

    def __init__(self, lexicon: Lexicon, tokenizer: Tokenizer, decode: DecodeSettings) -> None:
        self._lexicon, self._vocabulary, self._tokenizer = lexicon, lexicon.vocabulary, tokenizer
        self._decode = decode
        self._by_name = decode.ground in ("names", "all")
        self.guards_words = self._by_name or bool(decode.banned)
        """Whether a word that is refused must not be put together from others."""
        self._banned = self._phrase_keys(decode.banned)
        self._names = self._phrase_keys(decode.names if self._by_name else ())

    def constraints(
        self, tokens: Tokens, ids: SourceIds, grounding: Grounding | None = None
    ) -> list[Constraint]:
        decode = self._decode
        id_limit = len(self._vocabulary) + tf.shape(ids.words)[1]
        rules: list[Constraint] = [BanWords([PAD, START] + [UNK] * decode.ban_unknown)]
        if self._vocabulary.lossless and self.guards_words:
            rules.append(BanRange(BYTE_IDS))
        if decode.min_length:
            rules.append(MinLength(decode.min_length))
        if decode.block_ngrams:
            rules.append(BlockNgrams(decode.block_ngrams, id_limit))
        if self._banned.size:
            rules.append(BanPhrases(self._number(self._banned, ids), id_limit))
        if self._banned.size and self._tokenizer.lossless:
            rules.append(BanPhrases(self._banned_in_parts(tokens, ids), id_limit))
        if self._names.size:
            names = self._number(self._names, ids)
            _, _, found = compounds.find_phrases(ids.words, names)
            rules.append(BanPhrases(names * tf.cast(~found, tf.int32)[..., None], id_limit))
        if limit := self.character_limit(tokens, ids):
            rules.append(limit)
        if grounding:
            rules.append(grounding)
        return rules

    def least_log_probs(self, generable: int) -> np.ndarray | None:
        """A model that does not know how a word is spelled writes nonsense, which is no better
        than UNK. So `ban_unknown` lets it write a byte only if that is likelier than not."""
        if not (self._vocabulary.lossless and self._decode.ban_unknown):
            return None
        is_byte = np.isin(np.arange(generable), BYTE_IDS)
        return np.where(is_byte, np.log(0.5), IMPOSSIBLE).astype("float32")

    def character_limit(self, tokens: Tokens, ids: SourceIds) -> CostLimit | None:
        """None for pieces, where it would end the search inside a word. `restore` then holds it."""
        if not self._decode.max_characters or self._tokenizer.unit in CUTTING_UNITS:
            return None
        return CostLimit(self._character_costs(tokens, ids), self._decode.max_characters + 1)

    def grounding(self, tokens: Tokens, ids: SourceIds) -> Grounding | None:
        decode, vocabulary = self._decode, self._vocabulary
        if decode.ground == "none":
            return None
        codes = token_codes(
            tokens.text.codes, tokens.begin, tokens.end, self._tokenizer.token_length
        )
        flags = compounds.TokenFlags.of(codes, tokens.gaps)
        joined = (
            compounds.part_joins(flags) if vocabulary.lossless else compounds.number_joins(flags)
        )
        guarded = flags.has_digit
        closed = flags.ends_digit | (joined & flags.han)
        known = np.array([any(token_class(c) == Class.DIGIT for c in w) for w in vocabulary.words])
        suffixes = flags.is_in(MAGNITUDES)
        known_suffixes = np.array([word in MAGNITUDES for word in vocabulary.words])
        if self._tokenizer.cuts_words:
            # A word's pieces stay together, and no piece extends a number.
            in_code = tf.equal(tokens.shapes, Shape.CODE.value)
            joined, closed = joined | tokens.continues, closed | in_code
            suffixes |= tokens.continues
            known_suffixes |= self._lexicon.continuing
        if vocabulary.lossless:
            known[BYTE_IDS] = [chr(value + 1) not in _NO_DIGITS for value in range(len(BYTE_IDS))]
        if self._by_name:
            # Pieces could spell any name, so a word of several counts as rare.
            rare_words = np.array(vocabulary.rare(decode.rare_below)) | self._lexicon.continuing
            if self._tokenizer.token_length == 1:  # and so could letters
                rare_words |= [token_class(w[0]) in _LETTERS for w in vocabulary.words]
            rare = tf.equal(ids.ids, UNK) | (tf.gather(rare_words.astype("int32"), ids.ids) > 0)
            rare &= flags.word | flags.han
            joined |= compounds.rare_joins(flags, rare)
            guarded, known = guarded | rare, known | rare_words
        if self._names.size:
            named, goes_on, _ = compounds.find_phrases(ids.words, self._number(self._names, ids))
            elsewhere = tf.reduce_any(matches(ids.words, ids.words) & ~named[:, None], -1)
            # The "of" in "Bank of England" stays free for other uses.
            filler = goes_on & after(goes_on) & tf.equal(tokens.shapes, Shape.LOWER.value)
            joined |= goes_on
            guarded |= named & ~elsewhere & ~filler & (flags.word | flags.han)
        if decode.ground == "all":
            guarded |= flags.word | flags.han
            known |= np.array([not is_mark(word) for word in vocabulary.words])
        known[: len(SPECIAL_WORDS)] = False
        return Grounding(
            ids.words,
            joined,
            ~joined & ~self._at_the_cut(tokens, joined),
            self._by_id(known, guarded, ids),
            closed,
            self._by_id(known_suffixes, suffixes, ids),
        )

    def _banned_in_parts(self, tokens: Tokens, ids: SourceIds) -> Tensor:
        """[batch, phrases, longest]: the banned phrases, with each word in the parts that the
        source has it in, so that a ban on iphone holds for i|Phone."""
        codes = token_codes(tokens.text.codes, tokens.begin, tokens.end, LONGEST_TOKEN)
        flags = compounds.TokenFlags.of(codes, tokens.gaps)
        attached = flags.attached & ~flags.has_digit & ~before(flags.has_digit)
        runs = WholeWords.of(attached)
        length = tf.where(~attached & after(attached), runs.total(tokens.end - tokens.begin), 0)
        _, folded, _ = describe(tokens.text.codes)
        keys = hash_codes(token_codes(folded, tokens.begin, tokens.begin + length, LONGEST_TOKEN))

        wanted = tf.tile(self._banned.reshape(1, -1), [tf.shape(keys)[0], 1])
        first, part = first_match(wanted, keys), tf.range(_MOST_PARTS)
        count = pick(runs.total(tf.ones_like(length)), first)[..., None]
        parts = pick(tf.pad(ids.words, [[0, 0], [0, _MOST_PARTS]]), first[..., None] + part)
        whole = self._lexicon.number_target(wanted, ids)[..., None] * tf.cast(part < 1, tf.int32)
        found = tf.equal(pick(keys, first), wanted) & (wanted > 0)
        words = tf.where(found[..., None], parts * tf.cast(part < count, tf.int32), whole)
        phrases, width = len(self._banned), self._banned.shape[1] * _MOST_PARTS
        backwards = tf.reverse(tf.reshape(words, [-1, width]), [1])
        padded_in_front = tf.reverse(compact(backwards, backwards > 0, width), [1])
        return tf.reshape(padded_in_front, [-1, phrases, width])

    def _at_the_cut(self, tokens: Tokens, joined: Tensor) -> Tensor:
        """The units that truncation may have cut, as 3.14 is after "3" or after "3."."""
        places = tf.range(tf.shape(joined)[1])[None]
        if not self._tokenizer.keep_end:
            places = tf.reduce_sum(tf.cast(tokens.end > 0, tf.int32), 1, keepdims=True) - 1 - places
        units = tf.cumsum(tf.cast(~joined, tf.int32), 1)
        edge = tokens.truncated[:, None] & (places >= 0) & (places < 2)
        return tf.reduce_any(matches(units, units) & edge[:, None], -1)

    def _by_id(self, known: np.ndarray, in_source: Tensor, ids: SourceIds) -> Tensor:
        """int32 [batch, ids]: flags of the vocabulary's words, joined with the source's."""
        positions = tf.shape(ids.words)[1]
        flags = place(tf.cast(in_source, tf.int32), ids.words, len(known) + positions)
        return flags + tf.pad(known.astype("int32"), [[0, positions]])

    def _character_costs(self, tokens: Tokens, ids: SourceIds) -> Tensor:
        """[batch, ids]: a word's length, and a space if it is of letters or digits.

        Spaces are chosen after the search, so this is an estimate; `restore` holds the limit.
        """
        vocabulary = self._vocabulary
        known = [len(w) + (token_class(w[0]) < Class.HAN) for w in vocabulary.spellings]
        known[END] = 0
        if vocabulary.lossless:
            known[BYTE_IDS.start : BYTE_IDS.stop] = [1] * len(BYTE_IDS)
        costs = tokens.end - tokens.begin + tf.cast(tokens.shapes < Shape.HAN.value, tf.int32)
        extended = tf.zeros_like(costs) + tf.range(tf.shape(costs)[1]) + len(vocabulary)
        unknown = pick(costs, first_match(extended, ids.words))
        return tf.concat([tf.zeros_like(costs[:, :1]) + known, unknown], 1)

    def _number(self, phrases: np.ndarray, ids: SourceIds) -> Tensor:
        """[batch, phrases, longest] extended ids."""
        keys = tf.tile(phrases.reshape(1, -1), [tf.shape(ids.words)[0], 1])
        return tf.reshape(self._lexicon.number_target(keys, ids), [-1, *phrases.shape])

    def _phrase_keys(self, phrases: Sequence[str]) -> np.ndarray:
        """[phrases, longest] keys, padded with zeros in front."""
        if self._tokenizer.lossless:  # McKay is two tokens, and MCKAY one.
            phrases = list(dict.fromkeys([*phrases, *map(fold, phrases)]))
        tokenizer = self._tokenizer._replace(
            characters=max(map(len, phrases), default=1), tokens=2**16
        )
        keys = [word_keys(words.folded()) for words in split_words(phrases, tokenizer)]
        longest = max(map(len, keys), default=0)
        return np.array([np.pad(row, (longest - len(row), 0)) for row in keys], np.int64)
