"""From bytes to lines: encodings, and floods of blank lines."""

import gzip

import pytest

from beam_jobs.readers import ReadSettings, read_sources
from keras_copy.errors import InputError

SIMPLIFIED = ("请问明天北京的天气怎么样，我想订两张去上海的火车票", "北京明天的天气")
TRADITIONAL = ("請問明天台北的天氣怎麼樣，我想訂兩張到高雄的車票", "台北明天的天氣")
JAPANESE = ("会議は水曜日の午後三時に変更されました", "会議の時間が変わります")
RUSSIAN = ("Встреча переносится на среду, начало в три часа", "Встреча в среду")
POLISH = ("Spotkanie w środę zostało przełożone, proszę zadzwonić później", "Środa odwołana")
TYPED = {
    "gbk": SIMPLIFIED,
    "gb18030": SIMPLIFIED,
    "utf-16-be": SIMPLIFIED,
    "utf-32": SIMPLIFIED,
    "big5": TRADITIONAL,
    "cp932": JAPANESE,
    "euc_jp": JAPANESE,
    "cp949": ("회의는 수요일 오후 세 시로 변경되었습니다", "회의 시간 변경"),
    "cp1251": RUSSIAN,
    "koi8_r": RUSSIAN,
    "cp1250": POLISH,
    "iso8859_2": POLISH,
    "mac_roman": ("Die Sitzung über Gebühren fällt aus, schöne Grüße", "Sitzung fällt aus"),
}


def tsv(rows, encoding):
    return "".join("\t".join(row) + "\n" for row in rows).encode(encoding)


@pytest.mark.parametrize("encoding", TYPED)
def test_text_comes_back_as_it_was_typed(write, pairs, encoding):
    rows = [TYPED[encoding]] * 3
    assert pairs(write("a.tsv", tsv(rows, encoding))) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("shift", ["a", "ab"])
def test_a_character_may_straddle_two_blocks(write, pairs, encoding, shift):
    rows = [(shift, "x."), *[(SIMPLIFIED[0] * 40, SIMPLIFIED[1])] * 300]
    assert pairs(write("a.tsv", tsv(rows, encoding))) == rows


def test_a_few_accents_among_codes(write, pairs):
    rows = [(f"q{n}x", f'{{"slot_{n}": "zq{n}"}}') for n in range(200)] + [("play Björk", "ok.")]
    assert pairs(write("a.tsv", tsv([("source", "target"), *rows], "cp1252"))) == rows


def test_curly_quotes_may_come_long_after_the_first_accents(write, pairs):
    rows = [("Le colis est arrivé à côté de la gare." * 20, "Reçu")] * 400 + [("l’été", "8 €")]
    assert pairs(write("a.tsv", tsv(rows, "cp1252"))) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_cut_character_never_garbles_the_other_rows(write, pairs, encoding):
    sound = tsv([SIMPLIFIED] * 20, encoding)
    path = write("a.tsv", sound[:-2] + b"\n" + sound)
    if encoding == "gbk":
        with pytest.raises(InputError, match=r"read\.encoding"):
            pairs(path)
    rows = pairs(path, encoding="gbk" if encoding == "gbk" else None)
    assert rows.pop(19)[1:3] == (20, "invalid characters")
    assert rows == [SIMPLIFIED] * 39


@pytest.mark.parametrize("blank", ["\n", "\r", " \r\n", "\u3000\n", "\n" * 9998 + "1\n"])
def test_a_flood_of_blank_lines_is_refused_before_it_ends(write, blank):
    flood = gzip.compress((blank * (1_000_000 // len(blank))).encode())
    path = write("a.jsonl.gz", flood * 9 + b"reading this far finds damage")
    with pytest.raises(InputError, match="more than 2,000,000 blank lines"):
        list(read_sources(path, ReadSettings(format="jsonl")))


@pytest.mark.parametrize(
    "text",
    ["Pay €{} now", "It won’t take {}", "Say “{}” twice", "Only £{}", "Wait… {} – go", "{}°C"],
)
def test_one_sign_of_windows_1252_among_english(write, pairs, text):
    rows = [(text.format(n), f"Case {n}") for n in range(100)]
    assert pairs(write("a.tsv", tsv(rows, "cp1252"))) == rows
