"""From a list of pairs to a trained model, in memory."""

import random
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.artifacts import PathLike
from keras_copy.augmentation.made_pairs import FEW_PAIRS, make_pairs
from keras_copy.data.pairs import checked_pairs
from keras_copy.data.records import EncodedPairs, PairEncoder, parse_record
from keras_copy.data.splits import source_hash, split_off_dev
from keras_copy.data.target_forms import TargetForm, infer_schema, takes_a_schema
from keras_copy.editing.habits import Habits
from keras_copy.editing.long_pairs import split_long_pairs
from keras_copy.errors import InputError
from keras_copy.inference.calibrating import calibrate
from keras_copy.models.text_model import TextModel, build_model
from keras_copy.pretrained.description import describe_bert
from keras_copy.schema.inference import NoSchema
from keras_copy.settings import ModelSettings, TextSettings, TrainSettings, VocabularySettings
from keras_copy.text.counting import build_vocabulary, count_whole_words, count_words
from keras_copy.text.piece_lists import learn_pieces, read_pieces
from keras_copy.text.tokenizer import Window
from keras_copy.text.words import Dictionary, FoldedDictionary, Pair
from keras_copy.training import loop
from keras_copy.training.curriculum import Curriculum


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
    schema: Any = None,
    augment: bool = True,
) -> TextModel:
    """Build a vocabulary and a model from (source, target) pairs, train it and calibrate it.

    Without `dev`, the pairs that `keras-copy run` would hold out are the dev set. `directory`
    gets checkpoints and TensorBoard logs. `dictionary` maps source words to their translations.
    `wordpieces` and `vectors` are files, as in the config's section `data`.

    `schema` is a JSON Schema or a list of tools, to which the model's outputs are then held. Pairs
    that break it are left out. By default one is inferred from JSON targets; "none" turns that off.
    With `augment`, a model of few pairs also trains on pairs that are made from them.
    """
    text, vocabulary = text or TextSettings(), vocabulary or VocabularySettings()
    train = train or TrainSettings()
    if wordpieces and text.unit != "wordpiece":
        raise InputError(f"wordpieces has no use with the unit {text.unit}. Set it to wordpiece.")
    form = TargetForm.of(schema)
    pairs = _fitting(checked_pairs(pairs, "pairs"), form)
    if dev is None:
        pairs, dev = _hold_out(pairs)
    if schema is None and takes_a_schema(text, (model or ModelSettings()).mechanism):
        form = _inferred(pairs, vocabulary)
    dev = checked_pairs(dev, "dev")
    trained_on = {source_hash(source) for source, _ in pairs}
    made = []
    if augment and len(pairs) <= FEW_PAIRS and not text.editing:
        made = [*map(form.canonical, make_pairs(pairs, train.seed, form.problem))]
    pairs, checks = (split_long_pairs(map(form.canonical, split), text) for split in (pairs, dev))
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
    words = replace(
        words, longest_target=max(encoded.target_lengths, default=0), schema=form.schema
    )
    if text.editing:
        words = replace(words, habits=Habits.of(pairs, text.max_source_tokens))
    encoded = encoder.for_training(pairs, encoded, train.seed)
    built = build_model(words, text, model, train.seed)
    if vectors:
        built.load_vectors(vectors)
    examples = {"train": _dataset(encoder, encoded)}
    if made:
        examples["made"] = to_examples(encoder, made)
    tokens = np.median(np.add(encoded.source_lengths, encoded.target_lengths).tolist() or [0])
    plan = Curriculum(examples, {k: len(x) for k, x in examples.items()}, float(tokens), train)
    samples = [] if quiet else [source for source, _ in dev[:3]]
    judged = to_examples(encoder, checks)
    loop.train(built, plan.mixed, judged, plan.settings, directory, samples=samples, quiet=quiet)
    calibrate(built, [pair for pair in dev if source_hash(pair[0]) not in trained_on])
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


def _fitting(pairs: list[Pair], form: TargetForm) -> list[Pair]:
    problems = {i: found for i, pair in enumerate(pairs) if (found := form.problem(pair))}
    if problems:
        first = min(problems)
        cause = f"{form.reason}, first in pairs[{first}] ({problems[first]})"
        if len(problems) == len(pairs):
            raise InputError(f"Every {cause}. Mend the targets or the schema.")
        warnings.warn(f"Left out {len(problems)} of {len(pairs)} pairs: {cause}.", stacklevel=3)
    return [pair for index, pair in enumerate(pairs) if index not in problems]


def _inferred(pairs: list[Pair], vocabulary: VocabularySettings) -> TargetForm:
    try:
        return TargetForm(infer_schema(pairs, vocabulary.min_rows))
    except NoSchema as error:
        warnings.warn(str(error), stacklevel=3)
        return TargetForm()


def _hold_out(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    blank = [pair for pair in pairs if not all(map(str.strip, pair))]  # `to_examples` tells of them
    usable = [pair for pair in pairs if all(map(str.strip, pair))]
    train, dev = split_off_dev(usable, lambda pair: source_hash(pair[0]))
    if train and not dev:
        warnings.warn("Too few different sources to hold any out. Give dev.", stacklevel=3)
    return train + blank, dev or train
