from pipeline.reports.marking import diff_pieces, output_pieces
from pipeline.tasks.editing import Editing
from serving.runtime.prediction import Edit, Prediction, Token


def test_a_diff_shows_spacing_and_keeps_marks_with_their_letters():
    assert diff_pieces("a\tดี b", "a\xa0ดู b!") == [
        ("a", "same"),
        ("⇥ดี", "extra"),
        ("⍽ดู", "missing"),
        (" b", "same"),
        ("!", "missing"),
    ]
    assert diff_pieces("cafe\u0301", "café") == []
    assert diff_pieces("a word", "a world")[1:] == [("word", "extra"), ("world", "missing")]


def test_unlike_texts_are_not_cut_into_letters():
    assert diff_pieces("tea time", "meeting") == [("tea time", "extra"), ("meeting", "missing")]


def test_edits_are_drawn_in_the_source():
    edits = Edit((2, 4), "goes"), Edit((9, 10), ""), Edit((11, 11), "!")
    prediction = Prediction("😀 goes home,!", 0, False, (), edits=edits)
    assert Editing("edits").changes("😀 go home ,", prediction) == [
        ("😀 ", "kept"),
        ("go", "removed"),
        ("goes", "added"),
        (" home", "kept"),
        ("␣", "removed"),
        (",", "kept"),
        ("!", "added"),
    ]


def test_a_token_is_found_in_text_that_keeps_its_accent_apart():
    tokens = Token("café", 1, (0, 5)), Token(".", 1, (5, 6))
    pieces = output_pieces(Prediction("cafe\u0301.", 0, False, tokens))
    assert pieces == [("cafe\u0301", tokens[0]), (".", tokens[1])]
