from beam_jobs.labelling.answers import Answer
from keras_copy.recipe.preparing import Recipe
from keras_copy.settings import DecodeSettings
from pipeline.teachers.filtering import count_labels, filter_labels

PAIRS = [(f"call {name} at {n}", f"Ring {name} {n}") for n, name in enumerate(["Al", "Bo", "Cy"])]


def problems(answers, pairs=PAIRS, pattern=None, keep=1.0):
    task = Recipe(decode=DecodeSettings(pattern=pattern)).task()
    labels = filter_labels(answers, pairs, task, keep)
    return [label.answer.problem for label in labels], count_labels(labels)


def test_each_dropped_label_has_its_reason():
    texts = ["Ring Di 0", " ", "Ring Di 9", "Ring Ed 3", "Di 4"]
    answers = {f"call Di at {n}": Answer(text) for n, text in enumerate(texts)}
    answers["late"] = Answer(problem="no time left")
    reasons = ["empty", "invents a number", "invents a word", "breaks the pattern", "no time left"]
    counts = {"kept": 1, "dropped": dict.fromkeys(reasons, 1)}
    assert problems(answers, pattern="Ring .*") == ([None, *reasons], counts)


def test_a_label_may_invent_what_the_real_targets_do():
    pairs = [("one", "1 uno"), ("two", "2 dos")]
    assert problems({"three": Answer("3 tres")}, pairs)[0] == [None]


def test_the_surest_are_kept_among_outputs_of_like_length():
    answers = {
        f"{'Al ' * length}{'!' * (sure < 1)}": Answer("Al " * length, confidence=sure / length**3)
        for length in range(1, 6)
        for sure in (0.5, 1)
    }
    assert problems(answers, keep=0.5)[0] == ["low confidence", None] * 5


def test_a_label_must_keep_what_the_real_targets_keep_of_their_sources():
    answers = {"call Di at 7": Answer("Ring Di"), "please call Ed at 8": Answer("Ring please Ed 8")}
    assert problems(answers)[0] == ["leaves out too much", None]
