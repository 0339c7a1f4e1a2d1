"""A tag for each token, in CoNLL's columns or in lists."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from beam_jobs.readers import read_column, read_pairs, read_sources
from beam_jobs.readers.formats.conll import MAX_SENTENCE_TOKENS
from keras_copy.errors import InputError

TOKENS = ["#", "Ann", "Lee", "Bo", "in", "Rome"]
BIO = ["O", "B-who", "I-who", "B-who", "O", "B-town"]
PAIR = ("# Ann Lee Bo in Rome", '{"who": ["Ann Lee", "Bo"], "town": ["Rome"]}')


def conll(line="{token}\t{tag}", tokens=TOKENS, tags=BIO):
    rows = enumerate(zip(tokens, tags, strict=True), 1)
    return "".join(line.format(n=n, token=token, tag=tag) + "\n" for n, (token, tag) in rows)


@pytest.mark.parametrize(
    "tags",
    [
        "O B-who I-who B-who O B-town",
        "O I-who I-who B-who O I-town",
        "O B-who E-who S-who O S-town",
        "O B_who L_who U_who O U_town",
        "O who-B who-I who-B O town-B",
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_schemes(write, name, tags):
    path = write(name, [{"tokens": TOKENS, "pos_tags": [1] * 6, "ner_tags": tags.split()}])
    [row] = read_pairs(path)
    assert (row.source, *row.targets) == PAIR
    assert row.targets[0].spans == {("who", 0): (2, 9), ("who", 1): (10, 12), ("town", 0): (16, 20)}
    assert [row.source for row in read_sources(path)] == [PAIR[0]]


def test_tags_with_no_prefixes(write, pairs):
    path = write("a.jsonl", [{"words": ["to", "New", "York"], "labels": ["O", "town", "town"]}] * 2)
    assert pairs(path)[0] == ("to New York", '{"town": ["New York"]}')


@pytest.mark.parametrize(
    "line", ["{token}\t{tag}", "{token} NN B-NP {tag}", "{tag}\t{token}", "{n}\t{token}\t{tag}\t_"]
)
@pytest.mark.parametrize("name", ["a.conll", "a.txt"])
def test_conll(write, pairs, name, line):
    path = write(name, f"-DOCSTART- -X- O\n\n# id = 1\n{conll(line)}\n\n{conll(line)}")
    assert pairs(path) == [PAIR] * 2
    assert [row.source for row in read_sources(path)] == [PAIR[0]] * 2
    assert list(read_column(path)) == [PAIR[1:]] * 2


def test_conll_with_a_header_an_intent_and_damage(write, pairs):
    sentence = "# intent = go\n" + conll(tokens=["to", "Rome"], tags=["O", "B-town"])
    content = (
        f"word\ttag\n{sentence}\n" + f"{sentence}\n" * 8 + f"{sentence}now\n\n{sentence}a\tX\n"
    )
    *sound, short, untagged = pairs(write("a.tsv", content))
    assert sound == [("to Rome", '{"name": "go", "arguments": {"town": "Rome"}}')] * 9
    assert (short.line, short.reason, untagged.reason) == (41, "invalid CoNLL", "invalid tag")


@pytest.mark.parametrize(
    ("tokens", "tags", "pair"),
    [
        ("李 8 9 年", "S-名 B-年 M-年 E-年", ("李89年", {"名": ["李"], "年": ["89年"]})),
        ("ｔｏ Rome ！", "O B-城 O", ("ｔｏ Rome！", {"城": ["Rome"]})),
        ("去 New York 玩 。", "O B-城 I-城 O O", ("去New York玩。", {"城": ["New York"]})),
    ],
)  # fmt: skip
def test_han_tokens_get_no_spaces(write, pairs, tokens, tags, pair):
    [(source, target)] = pairs(
        write("a.bmes", conll("{token} {tag}", tokens.split(), tags.split()))
    )
    assert (source, json.loads(target)) == pair


def test_latin_letters_in_a_file_of_characters_get_none_either(write, pairs):
    path = write("a.txt", "他 O\n是 O\n\nC B-job\nE I-job\nO I-job\n")
    assert pairs(path)[1] == ("CEO", '{"job": ["CEO"]}')
    assert [row.source for row in read_sources(path)] == ["他是", "CEO"]


def test_tags_in_a_text(write, pairs):
    assert pairs(write("seq.in", PAIR[0]) + "," + write("seq.out", " ".join(BIO))) == [PAIR]
    assert pairs(write("a.csv", f'tokens,tags\n"{TOKENS}","{BIO}"\n')) == [PAIR]


def test_numbered_tags_need_their_names(write, pairs, tmp_path):
    rows = [{"tokens": TOKENS, "ner_tags": [0, 1, 2, 1, 0, 3]}]
    names = ["O", "B-who", "I-who", "B-town"]
    with pytest.raises(InputError, match=r"are numbers.*read\.tags"):
        pairs(write("a.jsonl", rows))
    assert pairs(write("a.jsonl", rows), tags=names) == [PAIR]
    assert pairs(write("a.conll", conll(tags=rows[0]["ner_tags"])), tags=names) == [PAIR]
    stored = {"info": {"features": {"ner_tags": {"feature": {"names": names}}}}}
    table = pyarrow.Table.from_pylist(rows, metadata={"huggingface": json.dumps(stored)})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert pairs(tmp_path / "a.parquet") == [PAIR]


def test_too_few_tags_cost_their_row(write, pairs):
    sound, bad = pairs(write("a.jsonl", [{"tokens": TOKENS, "tags": x} for x in (BIO, BIO[1:])]))
    assert sound == PAIR and bad.detail == "5 tags for 6 tokens"


def test_labels_that_only_look_like_tags_stay(write, pairs):
    rows = [("the first one", "B"), ("none of them", "O"), ("the last one", "E")]
    assert pairs(write("a.tsv", "".join(f"{a}\t{b}\n" for a, b in rows))) == rows
    rows = [("Ann", "B"), ("Bo", "O"), ("Cy", "O")]
    assert pairs(write("a.csv", "".join(f"{a},{b}\n" for a, b in rows))) == rows


def test_tokens_with_no_sentences_are_refused(write, pairs):
    with pytest.raises(InputError, match="blank line after each sentence"):
        pairs(write("a.conll", conll() * MAX_SENTENCE_TOKENS))
    with pytest.raises(InputError, match="a token and its tag in each row"):
        pairs(write("a.csv", "word,tag\n" + conll("{token},{tag}")))
