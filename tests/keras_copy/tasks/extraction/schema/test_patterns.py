import datetime
import itertools
import json
import re

import pytest

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.formats import FORMATS
from keras_copy.tasks.extraction.schema.numbers import BOUNDS, number_texts
from keras_copy.tasks.extraction.schema.regular_expressions import compile_pattern, one_of


def texts_of(characters, longest):
    products = (itertools.product(characters, repeat=n) for n in range(longest + 1))
    return ["".join(text) for text in itertools.chain(*products)]


@pytest.mark.parametrize(
    "pattern",
    [r"a*(b|1a)+?", r"^\w{2,3}$|^b", r"(?i:a)[^\d ]?(1|)$", r"(a*)*\W.", r"(?a)\w温|a^b|(\Aa)+1\Z"],
)
def test_an_automaton_takes_what_re_does(pattern):
    whole, anywhere = compile_pattern(pattern), compile_pattern(pattern, anywhere=True)
    for text in texts_of("aAb1 温", 4):
        assert whole.accepts(text) == bool(re.fullmatch(pattern, text)), text
        assert anywhere.accepts(text) == bool(re.search(pattern, text)), text
    assert re.fullmatch(pattern, whole.endings[1])


def test_a_list_of_texts():
    listed = {"", "ab", "abb", "c"}
    assert set(filter(one_of(*listed).accepts, texts_of("abcd", 4))) == listed


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"(a)\1", "backreference"),
        ("a(?=b)", "lookahead"),
        (r"\bword", r"\\b"),
        ("(?m)^a", "flag m"),
        ("[a", "not a regular expression"),
        ("a{999999999}", "too long"),
        ("[ab]*a[ab]{30}", "more than 2,000 states"),
        ("(" * 5000, "not a regular expression"),
    ],
    ids=lambda x: x[:16],
)
def test_what_no_automaton_holds_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        compile_pattern(pattern)


@pytest.mark.parametrize("keyword", BOUNDS)
@pytest.mark.parametrize("bound", [0, 19, -10, 1.09, -0.1, 1e30])
def test_a_bound_is_exact(keyword, bound):
    automaton = number_texts(False, ((keyword, bound),))
    for text in [*texts_of("-019.", 4), "1.089", "1.090", "1.091", "-0.10", "-0.101", "-10.01"]:
        is_number = re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text) and text.strip("0.") != "-"
        fits = bool(is_number) and BOUNDS[keyword](json.loads(text), bound)
        assert automaton.accepts(text) == fits, text


def test_no_number_is_rounded_onto_a_bound():
    below_one = number_texts(False, (("exclusiveMaximum", 1),))
    nines = [text for n in range(1, 30) if below_one.accepts(text := "0." + "9" * n)]
    assert len(nines) > 10 and max(map(float, nines)) < 1


def test_a_date_is_in_the_calendar():
    dates = compile_pattern(FORMATS["date"])
    for year, month, day in itertools.product([0, 1900, 2000, 2023, 2024], range(14), range(33)):
        try:
            exists = bool(datetime.date(year, month, day))
        except ValueError:
            exists = False
        assert dates.accepts(f"{year:04}-{month:02}-{day:02}") == exists


@pytest.mark.parametrize(
    ("name", "valid", "invalid"),
    [
        ("date-time", "2024-02-29T23:59:01.5+08:00", "2024-02-29 23:59:01Z"),
        ("duration", "P1DT2H", "P1H"),
        ("email", "o'neil+x@mail.example.org", "a..b@example.org"),
        ("ipv4", "192.168.0.255", "192.168.0.256"),
        ("uri", "https://example.org:8080/a%20b?c=d#e", "example.org/a b"),
        ("uuid4", "123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
    ],
)
def test_formats(name, valid, invalid):
    assert list(map(compile_pattern(FORMATS[name]).accepts, [valid, invalid])) == [True, False]
