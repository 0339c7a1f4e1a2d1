"""What a model reads of a source. Records and exports both get it from here."""

import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.pretrained.bert_tokenizer import BertTokenizer
from keras_copy.settings import TextSettings
from keras_copy.text.tokens.ngrams import NGRAMS, hash_ngrams
from keras_copy.text.tokens.tokenizer import Tokenizer, Tokens
from keras_copy.text.vocabulary.lexicon import Lexicon, SourceIds
from keras_copy.text.vocabulary.vocabulary import Vocabulary

SOURCE_FEATURES = tuple(f"source_{x}" for x in ("ids", "words", "shapes", "gaps", "spellings"))
TARGET_FEATURES = tuple(f"target_{x}" for x in ("words", "cases", "gaps", "spellings"))
OPTIONAL_FEATURES = {
    "source_ngrams": (NGRAMS,),
    "source_subwords": (),
    "subword_ids": (),
    "source_spacings": (),
    "target_spacings": (),
}
"""With the shape of what each holds for one token."""


class SourceReader:
    """The tokenizer, the lexicon and the features of one vocabulary under one set of settings."""

    def __init__(self, vocabulary: Vocabulary, text: TextSettings) -> None:
        if vocabulary.unit != text.unit:
            raise InputError(
                f"text.unit is {text.unit}, but the vocabulary was made for {vocabulary.unit}. "
                "Keep that unit, or prepare afresh."
            )
        self.tokenizer = Tokenizer.for_source(text, vocabulary.pieces, vocabulary.lossless)
        self.lexicon = Lexicon(vocabulary)
        self._buckets = text.ngram_buckets
        self._bert = BertTokenizer(vocabulary.bert) if vocabulary.bert else None

    def features(self, tokens: Tokens, ids: SourceIds) -> dict[str, tf.Tensor]:
        features = self.lexicon.source_features(tokens, ids)
        if self._buckets:
            features["source_ngrams"] = hash_ngrams(tokens, self._buckets)
        if self._bert:
            features["subword_ids"], features["source_subwords"] = self._bert(tokens)
        return features


def feature_names(vocabulary: Vocabulary, text: TextSettings) -> tuple[str, ...]:
    """All that an example holds."""
    optional = ("source_ngrams",) * bool(text.ngram_buckets)
    optional += ("source_subwords", "subword_ids") * bool(vocabulary.bert)
    optional += ("source_spacings", "target_spacings") * vocabulary.lossless
    return SOURCE_FEATURES + TARGET_FEATURES + optional
