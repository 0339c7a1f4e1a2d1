"""Tiny models that train until they are right on rows that they have not seen."""

import random

import keras_copy as kc

SMALL = {"embedding_size": 24, "encoder_size": 32, "decoder_size": 32, "attention_size": 16}
SMALL |= {"head_size": 32, "self_attention_layers": 0, "language_loss": 0, "dropout": 0}


def fit(pairs, mechanism, steps, **text):
    model = kc.ModelSettings(mechanism=mechanism, **SMALL)
    train = kc.TrainSettings(steps=steps, batch_size=32, learning_rate=0.02, validations=1)
    return kc.fit(pairs, text=kc.TextSettings(**text), model=model, train=train, quiet=True)


def word(draw):
    return "".join(draw.choices("bcdfghklmnprst", k=6))


def test_an_editing_model_mends_what_is_wrong_and_leaves_the_rest():
    draw = random.Random(0)

    def pair():
        name, place = word(draw).title(), word(draw)
        wrong, right = draw.choice([("go", "goes"), ("run", "runs"), ("went", "went")])
        filler, end = draw.choice(["", "um "]), draw.choice(["", " now"])
        return (
            f"{name} {wrong} to {filler}the {place}{end}.",
            f"{name} {right} to the {place}{end}.",
        )

    model = fit([pair() for _ in range(300)], "pointer-generator", 120, editing=True)
    expected = dict(pair() for _ in range(20)) | {
        "Zoë goes to the café.": "Zoë goes to the café.",
        " Ann go to the zoo.\r\n\nBob run to um the\tinn now. Cy went to the bar.": (
            " Ann goes to the zoo.\r\n\nBob runs to the\tinn now. Cy went to the bar."
        ),
    }
    assert kc.Writer(model).predict(list(expected)) == list(expected.values())
    assert model.calibration.right_if == "exact_text" and all(model.calibration.right)
