"""What kind of error a wrong text is, in words that follow "the output"."""

from keras_copy.text.tokens.patterns import WORD
from pipeline.evaluation.edits import edits_between
from pipeline.evaluation.faithfulness import numbers
from serving.runtime.prediction import Prediction

_FAR = 0.6  # of the other's length


def of_limits(prediction: Prediction) -> str | None:
    kinds = {
        "comes from a truncated source": prediction.truncated,
        "is declined": prediction.declined,
        "is cut at a length limit": prediction.cut,
    }
    return next((kind for kind, applies in kinds.items() if applies), None)


def of_edits(source: str, target: str, output: str) -> str:
    made, wanted = edits_between(source, output), edits_between(source, target)
    if not wanted:
        return "changes text that was right"
    if made < wanted:
        return "misses some of the edits" if made else "leaves faulty text as it is"
    if made > wanted:
        return "makes an edit too many"
    is_in_place = {edit[:2] for edit in made} == {edit[:2] for edit in wanted}
    return "writes a wrong replacement" if is_in_place else "edits the wrong words"


def of_wording(source: str, target: str, output: str) -> str:
    ours, theirs = (WORD.findall(text.lower()) for text in (output, target))
    kinds = {
        "differs only in case, spacing or marks": ours == theirs,
        "has the right words in another order": sorted(ours) == sorted(theirs),
        "invents a number": {*numbers(output)} - {*numbers(source), *numbers(target)},
        "leaves words out": {*ours} < {*theirs} or len(ours) < _FAR * len(theirs),
        "adds words": {*ours} > {*theirs} or _FAR * len(ours) > len(theirs),
    }
    return next((kind for kind, applies in kinds.items() if applies), "has other words")
