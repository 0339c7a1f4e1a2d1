"""Which parts of an output were copied."""

from serving.prediction import Prediction


def copied_runs(prediction: Prediction) -> list[tuple[str, bool]]:
    """Cut the text into pieces, each with whether it was copied. Joined, they are the text."""
    text, position = prediction.text, 0
    runs: list[tuple[str, bool]] = []
    for token in prediction.tokens:
        begin = text.find(token.text, position)
        if begin < 0:
            break
        gap, copied = text[position:begin], token.span is not None
        if runs and runs[-1][1] == copied:
            runs[-1] = (runs[-1][0] + gap + token.text, copied)
        else:
            runs += [(gap, False), (token.text, copied)]
        position = begin + len(token.text)
    return [run for run in [*runs, (text[position:], False)] if run[0]]
