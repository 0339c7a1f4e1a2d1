"""BERT's own tokenizer, in builtin TFLite ops. It only feeds the BERT: copying keeps our tokens."""

import string
import unicodedata
from functools import cache

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import compact
from keras_copy.ops.tensors import after, before
from keras_copy.text.tokens.tokenizer import Tokens
from keras_copy.text.tokens.wordpiece import wordpiece_tokenizer
from keras_copy.text.vocabulary.bert_description import Bert

_SPACE, _IN_WORD, _ALONE = range(3)
_LONGEST_WORD, _MOST_PARTS, _LAST_CODE = 100, 3, 0x2FFFF
_CHINESE = (
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2CEAF),
    (0x2F800, 0x2FA1F),
)


class BertTokenizer:
    """Cleans and normalises, splits at spaces, marks and Han characters, and cuts into pieces."""

    def __init__(self, bert: Bert) -> None:
        self._bert, self._cut = bert, wordpiece_tokenizer(bert.pieces, _LONGEST_WORD)
        self._first, self._last, self._unknown = map(bert.pieces.index, ("[CLS]", "[SEP]", "[UNK]"))

    def __call__(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """The ids [batch, subwords] of the text that `tokens` cover, from [CLS] to [SEP], and for
        each token the index of the subword that it starts in: 0 past BERT's last position."""
        codes, origins = self._normalise(tokens)
        kinds = tf.gather(_kinds(), codes)
        in_word, alone = tf.equal(kinds, _IN_WORD), tf.equal(kinds, _ALONE)
        at = tf.zeros_like(codes) + tf.range(tf.shape(codes)[1])
        begin = compact(at, alone | (in_word & ~before(in_word)))
        end = compact(at + 1, alone | (in_word & ~after(in_word)))
        pieces = self._cut(codes, begin, end)

        room, real = self._bert.positions - 2, pieces.end > 0
        count = tf.minimum(tf.reduce_sum(tf.cast(real, tf.int32), 1, keepdims=True), room)
        ids = tf.where(pieces.entry > 0, pieces.entry - 1, self._unknown)[:, : room + 1]
        slots = tf.range(tf.shape(ids)[1])
        ids = tf.where(slots < count, ids, tf.where(tf.equal(slots, count), self._last, 0))
        starts = tf.gather(origins, pieces.begin, batch_dims=1)
        begun = (starts[:, None] <= tokens.begin[..., None]) & real[:, None]
        index = tf.reduce_sum(tf.cast(begun, tf.int32), -1)
        index = tf.where((index <= room) & (tokens.end > 0), index, 0)
        return tf.pad(ids, [[0, 0], [1, 0]], constant_values=self._first), index

    def _normalise(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """The code points that BERT sees, and where in the text each is from."""
        codes = tokens.text.codes
        at = tf.range(tf.shape(codes)[1])
        kept = (at >= tokens.begin[:, :1]) & (at < tf.reduce_max(tokens.end, 1, keepdims=True))
        codes = tf.where(kept, tf.minimum(codes, _LAST_CODE), 0)
        forms = tf.gather(_forms(self._bert.lowercase, self._bert.strip_accents), codes)
        forms = tf.reshape(forms, [tf.shape(codes)[0], tf.shape(codes)[1] * _MOST_PARTS])
        origins = tf.zeros_like(forms) + tf.range(tf.shape(forms)[1]) // _MOST_PARTS
        return compact(forms, forms > 0), compact(origins, forms > 0)


@cache
def _forms(lowercase: bool, strip_accents: bool) -> np.ndarray:
    """[code points, parts]: what each becomes, zero-padded. Control characters become nothing."""
    forms = np.zeros((_LAST_CODE + 1, _MOST_PARTS), np.int32)
    for code in range(_LAST_CODE):
        form = chr(code)
        if form in "\t\n\r":
            form = " "
        if form == "\ufffd" or unicodedata.category(form) in ("Cc", "Cf", "Co", "Cs"):
            continue
        if strip_accents:
            parts = unicodedata.normalize("NFD", form)
            form = "".join(part for part in parts if unicodedata.category(part) != "Mn")
        form = (form.lower() if lowercase else form)[:_MOST_PARTS]
        forms[code, : len(form)] = [*map(ord, form)]
    return forms


@cache
def _kinds() -> np.ndarray:
    classes = np.array([unicodedata.category(chr(code))[0] for code in range(_LAST_CODE + 1)])
    kinds = np.select([classes == "Z", classes == "P"], [_SPACE, _ALONE], _IN_WORD)
    kinds[[*map(ord, string.punctuation)]] = _ALONE
    for low, high in _CHINESE:
        kinds[low : high + 1] = _ALONE
    kinds[0] = _SPACE
    return kinds.astype(np.int32)
