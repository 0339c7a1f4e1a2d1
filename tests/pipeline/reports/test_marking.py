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
