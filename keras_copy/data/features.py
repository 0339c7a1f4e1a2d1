"""What a model reads of a source. Records and exports both get it from here."""

import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.pretrained.bert_tokenizer import BertTokenizer
from keras_copy.pretrained.piece_vectors import PIECES, first_pieces
from keras_copy.settings import TextSettings
from keras_copy.text.tokens.ngrams import NGRAMS, hash_ngrams
from keras_copy.text.tokens.tokenizer import Tokenizer, Tokens
from keras_copy.text.vocabulary.lexicon import Lexicon, SourceIds
from keras_copy.text.vocabulary.vocabulary import Vocabulary

SOURCE_FEATURES = tuple(f"source_{x}" for x in ("ids", "words", "shapes", "gaps", "spellings"))
TARGET_FEATURES = tuple(f"target_{x}" for x in ("words", "cases", "gaps", "spellings"))
LOOKS, ALIGNMENTS = 9, 8
"""A tagger's hashed features of a token, and the most ways in which it aligns a call."""
SHAPES = {
    "source_ngrams": (NGRAMS,),
    "source_pieces": (PIECES,),
    "source_looks": (LOOKS,),
    "source_tags": (ALIGNMENTS,),
}
"""Of the features that hold several values for each token."""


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
        self._buckets, self._vectors = text.ngram_buckets, vocabulary.vectors
        self._bert = BertTokenizer(vocabulary.bert) if vocabulary.bert else None

    def features(self, tokens: Tokens, ids: SourceIds) -> dict[str, tf.Tensor]:
        features = self.lexicon.source_features(tokens, ids)
        if self._buckets:
            features["source_ngrams"] = hash_ngrams(tokens, self._buckets)
        return features | self.pretrained(tokens)

    def pretrained(self, tokens: Tokens) -> dict[str, tf.Tensor]:
        features = {}
        if self._bert:
            features["subword_ids"], features["source_subwords"] = self._bert(tokens)
        if self._vectors:
            features["source_pieces"] = first_pieces(self._vectors, tokens)
        return features


def pretrained_features(vocabulary: Vocabulary) -> tuple[str, ...]:
    of_bert = ("source_subwords", "subword_ids") * bool(vocabulary.bert)
    return of_bert + ("source_pieces",) * bool(vocabulary.vectors)


def feature_names(vocabulary: Vocabulary, text: TextSettings) -> tuple[str, ...]:
    """All that an example of the search holds."""
    optional = ("source_ngrams",) * bool(text.ngram_buckets)
    optional += pretrained_features(vocabulary)
    optional += ("source_spacings", "target_spacings") * vocabulary.lossless
    return SOURCE_FEATURES + TARGET_FEATURES + optional
