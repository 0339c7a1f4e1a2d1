import shutil
import time
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import keras_copy as kc
from keras_copy.training import loop, schedule
from keras_copy.training.schedule import Budget, learning_rate

THREE_STEPS = {"steps": 3, "validations": 1, "optimizer": "sgd", "learning_rate": 0.5}


def watch_encoding(model, observe):
    """A list that gets `observe(inputs)` whenever a graph with the model's encoder is traced."""
    seen, encode = [], model.encode

    def watched(inputs, *arguments, **options):
        seen.append(observe(inputs))
        return encode(inputs, *arguments, **options)

    model.encode = watched
    return seen


def test_a_run_traces_once_and_a_resumed_one_ends_with_its_weights(
    tiny, examples, tmp_path, capsys
):
    def keep_the_checkpoint(step, logs):
        if step == 9:
            shutil.copytree(tmp_path / "whole", tmp_path / "resumed")

    settings = kc.TrainSettings(steps=12, batch_size=7, validations=3, warmup_steps=1)
    whole = tiny(bare=True, dropout=0.15, hide=0.2)
    traces = watch_encoding(whole, len)
    keeper = keras.callbacks.LambdaCallback(on_train_batch_end=keep_the_checkpoint)
    summary = kc.train(
        whole,
        examples,
        examples,
        settings,
        tmp_path / "whole",
        callbacks=[keeper],
        samples=["a Zed"],
    )
    assert [row["step"] for row in summary.history] == [4, 8, 12]
    assert len(traces) == 3  # to train, to validate and to write, though batches differ in shape
    shown = capsys.readouterr().err
    assert shown.count("a Zed  ->") == shown.count("copy rate") == shown.count("UNK rate") == 3
    assert list((tmp_path / "whole" / "logs").glob("events.*"))

    resumed = tiny(bare=True, dropout=0.15, hide=0.2)
    kc.train(resumed, examples, examples, settings, tmp_path / "resumed")
    assert "Going on from step 8" in capsys.readouterr().err
    for found, expected in zip(resumed.get_weights(), whole.get_weights(), strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("cost", [0, 6])
def test_slow_validations_leave_most_of_the_minutes_to_training(cost, tiny, examples, monkeypatch):
    """A step takes a second, and a validation `cost` seconds."""
    clock, model = SimpleNamespace(now=0), tiny(bare=True)
    clock.monotonic = lambda: clock.now

    def spend(seconds, **result):
        clock.now += seconds
        return result

    for module in (loop, schedule):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(model, "train_step", lambda _: {"loss": 1.0, "skipped": 0.0})
    scores = dict.fromkeys(["loss", "accuracy", "copy_rate", "unknown_rate"], 1.0)
    monkeypatch.setattr(model, "evaluate", lambda *_, **__: spend(cost, **scores))
    second = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda step, logs: spend(1))
    settings = kc.TrainSettings(minutes=1, average_weights=False, optimizer="sgd")
    summary = kc.train(model, examples, examples, settings, callbacks=[second], quiet=True)
    steps = [row["step"] for row in summary.history]
    assert steps[-1] == summary.steps >= 40
    assert clock.now <= 60 + cost
    if cost:
        assert 1 < len(steps) < settings.validations
    else:
        assert_allclose(np.diff([0, *steps]), [60 / settings.validations] * 8, atol=1)


@pytest.fixture(scope="module")
def in_float32(tiny, examples, batch, eagerly):
    """The targets' log-probabilities after the plainest training, which runs op by op."""
    model = tiny(dropout=0, hide=0)
    start = model(batch)
    with eagerly():
        kc.train(model, examples, examples, kc.TrainSettings(**THREE_STEPS), quiet=True)
    assert np.abs(model(batch) - start).max() > 0.3
    return model(batch)


def test_xla_compiles_both_steps_and_trains_as_plain_tensorflow_does(
    tiny, examples, batch, in_float32
):
    model = tiny(dropout=0, hide=0)
    in_xla = watch_encoding(
        model, lambda _: tf.__internal__.get_enclosing_xla_context() is not None
    )
    kc.train(model, examples, examples, kc.TrainSettings(**THREE_STEPS, xla=True), quiet=True)
    assert in_xla == [True, True]
    assert_allclose(model(batch), in_float32, atol=1e-4)


def test_mixed_precision_trains_nearly_as_float32_does(tiny, examples, batch, in_float32, eager):
    model = tiny(dropout=0, hide=0)
    settings = kc.TrainSettings(**THREE_STEPS, precision="mixed_bfloat16")
    kc.train(model, examples, examples, settings, quiet=True)
    assert 1e-5 < np.abs(model(batch) - in_float32).max() < 0.03
    assert model.head.word_layer.compute_dtype == "float32"


def test_weights_that_go_bad_never_replace_the_best(tiny, examples, batch):
    model = tiny(bare=True, coverage=True)

    def spoil(step, logs):
        if step == 6:
            model.weights[0].assign(model.weights[0] * np.nan)

    settings = kc.TrainSettings(
        steps=12, batch_size=8, validations=4, coverage_from=0.25, optimizer="adagrad"
    )
    spoiler = keras.callbacks.LambdaCallback(on_train_batch_end=spoil)
    summary = kc.train(model, examples, examples, settings, callbacks=[spoiler], quiet=True)
    assert [(row["step"], row["coverage"]) for row in summary.history] == [(3, 0), (6, 1), (9, 1)]
    assert summary.skipped == 2
    assert summary.best_step in (6, 9)
    assert np.isfinite(model(batch)[:, 0]).all()


def test_the_rate_fits_its_budget():
    settings = kc.TrainSettings(learning_rate=1, warmup_steps=10, decay_from=0.5, minutes=1)
    rates = [learning_rate(settings, step, step / 1000) for step in (0, 9, 500, 750, 1000)]
    assert rates == pytest.approx([0.1, 1, 1, 0.5, 0])
    budget = Budget(settings, started=time.monotonic())
    budget.resume(step=5, seconds=60)
    assert budget.spent == 1


def test_the_average_of_the_weights_is_kept_where_it_is_better(tiny, examples, monkeypatch):
    model = tiny(bare=True)
    good = model.get_weights()
    noise = [np.random.default_rng(0).normal(size=weight.shape) for weight in good]

    def shake(step, logs):
        sign = 1 if step < 10 else -1
        model.set_weights([w + sign * n for w, n in zip(good, noise, strict=True)])

    def evaluate(*_, **__):
        distance = sum(np.abs(w - g).sum() for w, g in zip(model.get_weights(), good, strict=True))
        return {"loss": distance, "accuracy": 0.5, "copy_rate": 0.5, "unknown_rate": 0.0}

    monkeypatch.setattr(model, "train_step", lambda _: {"loss": 1.0, "skipped": 0.0})
    monkeypatch.setattr(model, "evaluate", evaluate)
    settings = kc.TrainSettings(steps=16, validations=1, optimizer="sgd")
    shaker = keras.callbacks.LambdaCallback(on_train_batch_begin=shake)
    kc.train(model, examples, examples, settings, callbacks=[shaker], quiet=True)
    for found, expected in zip(model.get_weights(), good, strict=True):
        assert_allclose(found, expected, atol=1e-5)


def test_a_timed_run_goes_on_until_the_must_pass_rows_are_learned(
    tiny, examples, eager, monkeypatch
):
    """They are from the seventh step on, and by then the dev score has fallen."""
    model = tiny(bare=True)

    def step():
        return len(steps)

    steps, meter = [], lambda *_: lambda: SimpleNamespace(worst=np.array([0, step() < 7]))
    monkeypatch.setattr(loop, "SurprisalMeter", meter)
    monkeypatch.setattr(
        model, "train_step", lambda _: steps.append(1) or {"loss": 1.0, "skipped": 0.0}
    )
    monkeypatch.setattr(model, "evaluate", lambda *_, **__: {"loss": 1.0, "accuracy": 9 / step()})
    settings = kc.TrainSettings(most_steps=4, validations=1, average_weights=False, optimizer="sgd")
    summary = kc.train(model, examples, examples, settings, quiet=True, must_pass=examples)
    assert [(row["step"], row["unlearned"]) for row in summary.history] == [(4, 1), (5, 1), (7, 0)]
    assert summary.best_step == 7
