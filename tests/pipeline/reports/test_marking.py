from pipeline.reports.marking import diff_pieces


def test_a_diff_shows_spacing_and_keeps_marks_with_their_letters():
    assert diff_pieces("a\tดี b", "a ดู b!") == [
        ("a", "same"),
        ("⇥ดี", "extra"),
        ("␣ดู", "missing"),
        (" b", "same"),
        ("!", "missing"),
    ]
    assert diff_pieces("cafe\u0301", "café") == []


def test_unlike_texts_are_not_cut_into_letters():
    assert diff_pieces("tea time", "meeting") == [("tea time", "extra"), ("meeting", "missing")]
