"""From a list of pairs to a trained model, in memory."""

import random
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap

import tensorflow as tf

from keras_copy.artifacts import PathLike
from keras_copy.data.records import EncodedPairs, PairEncoder, parse_record
from keras_copy.data.splits import source_hash, split_off_dev
from keras_copy.errors import InputError
from keras_copy.models.text_model import TextModel, build_model
from keras_copy.pretrained.description import describe_bert
from keras_copy.settings import ModelSettings, TextSettings, TrainSettings, VocabularySettings
from keras_copy.text.counting import build_vocabulary, count_whole_words, count_words
from keras_copy.text.normal_form import composed
from keras_copy.text.piece_lists import learn_pieces, read_pieces
from keras_copy.text.tokenizer import Window
from keras_copy.text.words import Dictionary, FoldedDictionary, Pair
from keras_copy.training import loop


def fit(
    pairs: Sequence[Pair],
    dev: Sequence[Pair] | None = None,
    *,
    text: TextSettings | None = None,
    vocabulary: VocabularySettings | None = None,
    model: ModelSettings | None = None,
    train: TrainSettings | None = None,
    dictionary: Dictionary | None = None,
    wordpieces: PathLike | None = None,
    vectors: PathLike | None = None,
    directory: PathLike | None = None,
    quiet: bool = False,
) -> TextModel:
    """Build a vocabulary and a model from (source, target) pairs, and train it.

    Without `dev`, the pairs that `keras-copy run` would hold out are the dev set. `directory`
    gets checkpoints and TensorBoard logs. `dictionary` maps source words to their translations.
    `wordpieces` and `vectors` are files, as in the config's section `data`.
    """
    text, vocabulary = text or TextSettings(), vocabulary or VocabularySettings()
    train = train or TrainSettings()
    if wordpieces and text.unit != "wordpiece":
        raise InputError(f"wordpieces has no use with the unit {text.unit}. Set it to wordpiece.")
    pairs = _checked(pairs, "pairs")
    if dev is None:
        pairs, dev = _hold_out(pairs)
    dev = _checked(dev, "dev")
    random.Random(train.seed).shuffle(pairs)
    bert = describe_bert(model.pretrained) if model and model.pretrained else None
    pieces = read_pieces(wordpieces) if wordpieces else pieces_for(pairs, text, vocabulary)
    dictionary = FoldedDictionary.of(
        dictionary, Window.for_source(text, pieces, vocabulary.is_lossless(text))
    )
    counts = count_words(pairs, text, vocabulary, dictionary, pieces)
    words = build_vocabulary(counts, vocabulary, dictionary, pieces, bert)
    encoder = PairEncoder(words, text, dictionary)
    # Words that are spelled out take more steps than were counted.
    encoded = encoder.encode(pairs)
    words = replace(words, longest_target=max(encoded.target_lengths, default=0))
    built = build_model(words, text, model, train.seed)
    if vectors:
        built.load_vectors(vectors)
    examples = _dataset(encoder, encoded), to_examples(encoder, dev)
    samples = [source for source, _ in dev[:3]]
    loop.train(built, *examples, train, directory, samples=() if quiet else samples, quiet=quiet)
    return built


def pieces_for(
    pairs: Sequence[Pair], text: TextSettings, vocabulary: VocabularySettings
) -> tuple[str, ...]:
    """The word pieces learned from `pairs`; none for any other unit."""
    if text.unit != "wordpiece":
        return ()
    counted = count_whole_words(pairs, text, vocabulary).for_pieces()
    return learn_pieces(counted, vocabulary.pieces, vocabulary.min_rows)


def to_examples(encoder: PairEncoder, pairs: Sequence[Pair]) -> tf.data.Dataset:
    """Single examples, held in memory. It warns of pairs that it has to leave out."""
    return _dataset(encoder, encoder.encode(pairs))


def _dataset(encoder: PairEncoder, encoded: EncodedPairs) -> tf.data.Dataset:
    for reason, count in Counter(filter(None, encoded.reasons)).items():
        warnings.warn(f"Left out {count} of {len(encoded.reasons)} pairs: {reason}.", stacklevel=3)
    records = tf.constant([record for record in encoded.records if record], tf.string)
    return tf.data.Dataset.from_tensor_slices(records).map(
        partial(parse_record, features=encoder.features)
    )


def _hold_out(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    blank = [pair for pair in pairs if not all(map(str.strip, pair))]  # `to_examples` tells of them
    usable = [pair for pair in pairs if all(map(str.strip, pair))]
    train, dev = split_off_dev(usable, lambda pair: source_hash(pair[0]))
    if train and not dev:
        warnings.warn("Too few different sources to hold any out. Give dev.", stacklevel=3)
    return train + blank, dev or train


def _checked(pairs: Sequence[Pair], name: str) -> list[Pair]:
    pairs = list(pairs)
    for index, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list) or [isinstance(x, str) for x in pair] != [True] * 2:
            raise InputError(f"{name}[{index}] is not a (source, target) pair of strings.")
    return [(source, target) for source, target in starmap(composed, pairs)]
