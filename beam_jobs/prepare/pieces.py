"""Prepare's steps that learn word pieces: count whole words, merge them by word, and learn."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce

from beam_jobs.prepare.shards import Plan
from keras_copy.text.piece_lists import commonest, learn_pieces


def count_whole(shard: int, plan: Plan) -> str:
    from keras_copy.text.counting import count_whole_words

    assert plan.vocabulary
    pairs = [pair for _, row in plan.rows(shard)[0] for pair in plan.pairs(row)]
    counts = count_whole_words(pairs, plan.text, plan.vocabulary)
    return plan.workspace.save_parts(f"whole-{shard}", counts.split(plan.parts))


def merge_whole(task: tuple[int, Iterable[str]], plan: Plan) -> str:
    part, names = task
    shares = (plan.workspace.load_parts(name, part, part + 1)[0] for name in sorted(set(names)))
    total = reduce(lambda counts, share: counts.merge(share), shares)
    return plan.workspace.save(f"commonest-{part}", commonest(total.for_pieces()))


def choose_pieces(parts: dict[int, str], plan: Plan) -> tuple[str, ...]:
    assert plan.vocabulary
    words: Counter[str] = Counter()
    for name in parts.values():
        words.update(plan.workspace.load(name))
    return learn_pieces(words, plan.vocabulary.pieces, plan.vocabulary.min_rows)
