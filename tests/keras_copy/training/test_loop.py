import time
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import keras_copy as kc
from keras_copy.data.batches import batches
from keras_copy.fitting import to_examples
from keras_copy.layers.dropout import Dropout
from keras_copy.layers.side_tasks import LanguageModelLoss, Selection
from keras_copy.text.vocabulary import END, SPECIAL_WORDS, UNK
from keras_copy.training import loop, schedule
from keras_copy.training.optimizers import FusedAdamW, Muon
from keras_copy.training.schedule import Budget, learning_rate

VOCABULARY = kc.Vocabulary((*SPECIAL_WORDS, "hi", "a", "b"), 5, 7, longest_target=3)
SIZES = dict.fromkeys(["embedding_size", "encoder_size", "decoder_size", "head_size"], 8)
PAIRS = [(f"a n{i} {'b ' * (i % 5)}", f"hi n{i}") for i in range(40)]


def tiny(**changes):
    keras.backend.clear_session()  # Layers' names decide the order of sums, and so the last bits.
    settings = kc.ModelSettings(**SIZES | {"self_attention_layers": 0} | changes)
    return kc.build_model(VOCABULARY, None, settings)


@pytest.fixture(scope="module")
def examples():
    return to_examples(kc.PairEncoder(VOCABULARY, kc.TextSettings()), PAIRS).cache()


@pytest.fixture(scope="module")
def batch(examples):
    return next(iter(examples.padded_batch(40)))


def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(examples, tmp_path, capsys):
    settings = kc.TrainSettings(steps=12, batch_size=8, validations=3, warmup_steps=1)
    whole = tiny()
    summary = kc.train(whole, examples, examples, settings, tmp_path / "a", samples=["a Zed"])
    assert [row["step"] for row in summary.history] == [4, 8, 12]
    shown = capsys.readouterr().err
    assert shown.count("a Zed  ->") == shown.count("copy rate") == shown.count("UNK rate") == 3
    assert list((tmp_path / "a" / "logs").glob("events.*"))

    def interrupt(step, logs):
        if step == 9:
            raise KeyboardInterrupt

    stop = keras.callbacks.LambdaCallback(on_train_batch_end=interrupt)
    with pytest.raises(KeyboardInterrupt):
        kc.train(tiny(), examples, examples, settings, tmp_path / "b", callbacks=[stop])
    resumed = tiny()
    kc.train(resumed, examples, examples, settings, tmp_path / "b")
    assert "Going on from step 8" in capsys.readouterr().err
    for found, expected in zip(resumed.get_weights(), whole.get_weights(), strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("cost", "expected"), [(0, [8, 15, 23, 30, 38, 45, 53, 60]), (6, [8, 38, 47])]
)
def test_slow_validations_leave_most_of_the_minutes_to_training(
    cost, expected, examples, monkeypatch
):
    clock, model = SimpleNamespace(now=0), tiny()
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
    settings = kc.TrainSettings(minutes=1, average_weights=False)
    summary = kc.train(model, examples, examples, settings, callbacks=[second], quiet=True)
    assert [row["step"] for row in summary.history] == expected


@pytest.mark.parametrize(("option", "tolerance"), [("xla", 1e-4), ("precision", 0.03)])
def test_xla_and_mixed_precision_train_as_float32_does(option, tolerance, examples, batch):
    changes = {"xla": True} if option == "xla" else {"precision": "mixed_bfloat16"}
    plain = {"steps": 3, "validations": 1, "optimizer": "sgd", "learning_rate": 0.5}
    models, start = [tiny(dropout=0, hide=0) for _ in range(2)], tiny()(batch)[:, :3]
    for model, own in zip(models, [{}, changes], strict=True):
        kc.train(model, examples, examples, kc.TrainSettings(**plain | own), quiet=True)
    expected, found = (model(batch)[:, :3] for model in models)
    assert np.abs(expected - start).max() > 0.3
    assert_allclose(found, expected, atol=tolerance)
    assert option == "xla" or np.any(found != expected)
    assert models[1].head.word_layer.compute_dtype == "float32"


def test_nothing_is_traced_again_for_a_new_shape(examples, monkeypatch):
    model, traces = tiny(), []
    encode = model.encode
    monkeypatch.setattr(model, "encode", lambda *a: traces.append(1) or encode(*a))
    kc.train(model, examples, examples, kc.TrainSettings(steps=9, batch_size=7), quiet=True)
    assert len(traces) == 2  # to train, and to validate
    writer = kc.Writer(model)
    for size in (1, 2, 5):
        writer.predict(["a " * size] * size)
    assert len(traces) == 3


def test_weights_that_go_bad_never_replace_the_best(examples, batch):
    model = tiny(coverage=True, spelling=False)

    def spoil(step, logs):
        if step == 6:
            model.weights[0].assign(model.weights[0] * np.nan)

    settings = kc.TrainSettings(steps=12, batch_size=8, validations=4, coverage_from=0.25)
    spoiler = keras.callbacks.LambdaCallback(on_train_batch_end=spoil)
    summary = kc.train(model, examples, examples, settings, callbacks=[spoiler], quiet=True)
    assert [(row["step"], row["coverage"]) for row in summary.history] == [(3, 0), (6, 1), (9, 1)]
    assert summary.skipped == 2
    assert summary.best_step in (6, 9)
    assert np.isfinite(model(batch)[:, 0]).all()


def test_a_step_that_is_not_finite_changes_no_weight(batch):
    model = tiny()
    model.head.gate.bias.assign([np.nan])
    before = model.get_weights()
    model.compile(keras.optimizers.SGD(1.0))
    assert model.train_step(batch)["skipped"] == 1
    for found, expected in zip(model.get_weights(), before, strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("attention", ["dot", "additive"])
def test_switching_coverage_on_changes_no_output_and_is_saved(attention, batch, tmp_path):
    model = tiny(attention=attention)
    before = model(batch)
    model.use_coverage()
    assert_allclose(model(batch), before, atol=1e-5)
    step, state = model.stepper(model.encode(batch), 1, 3)
    for index in range(3):
        assert_allclose(np.sum(state["core"]["decoder"]["coverage"], -1), index, atol=1e-5)
        _, state = step(batch["target_words"][:, index, None], state, index)
    kc.save_model(model, tmp_path / "model.keras")
    assert kc.load_model(tmp_path / "model.keras").settings.coverage


def test_a_saved_model_has_none_of_the_parts_that_its_config_does_not_name():
    off = {"feed_forward": False, "repeats": False, "head_reads_input": False}
    off |= {"selection_loss": 0, "language_loss": 0}
    model = tiny(**off)
    config = model.get_config()
    config["settings"] = {key: x for key, x in config["settings"].items() if key not in off}
    assert kc.TextModel.from_config(config).settings == model.settings


def test_hiding_takes_all_of_a_words_places_and_keeps_its_identity():
    embedder = kc.TextEmbedder(7, hide=0.25, hide_weights=[1] * 6 + [0.4])
    words = tf.constant([[5, 6, 5, 0]] * 2000)
    hidden = embedder.augment({"source_words": words, "source_ids": words})
    ids = hidden["source_ids"].numpy()
    assert_array_equal(hidden["source_words"], words)
    assert_array_equal(ids[:, 0], ids[:, 2])
    assert np.mean(ids == UNK, 0) == pytest.approx([0.25, 0.1, 0.25, 0], abs=0.04)


def test_dropout_drops_its_share_anew_each_time_and_keeps_the_mean():
    layer, ones = Dropout(0.25), tf.ones((101, 99))
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert (np.mean(first == 0), first.mean()) == pytest.approx((0.25, 1), abs=0.02)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(0.25**2, abs=0.01)
    assert_array_equal(layer(ones), ones)


def test_the_side_tasks_by_hand():
    source = kc.Source(
        tf.ones((1, 4, 2)), tf.constant([[5, 6, 7, 0]]), tf.constant([[1, 1, 1, 0]]) > 0
    )
    selection, targets = Selection(), tf.constant([[7, 5, 6, END]])
    selection(source, targets)
    selection.set_weights([np.zeros((2, 3)), np.log([3, 3, 3])])  # every guess is 3 in 4
    # All three words are taken, and 5 6 as a pair: five labels are true, and four false.
    assert_allclose(selection(source, targets), [-(5 * np.log(0.75) + 4 * np.log(0.25)) / 3], 1e-5)
    language, states = (
        LanguageModelLoss(),
        50 * np.eye(8, dtype="float32")[[[6, 7, 0, 0], [0, 5, 6, 0]]],
    )
    states = np.concatenate(states, -1)[None]  # each half knows its neighbour
    language(states, source.words)
    language.set_weights([np.eye(8, 128), np.zeros(128)] * 2)
    assert_allclose(language(states, source.words), [0], atol=1e-5)
    assert language(np.roll(states, 8, -1), source.words) > 100


def test_a_pointer_trains_without_the_words_that_it_cannot_write(examples):
    example = tiny(mechanism="pointer").adapt(next(iter(examples)))
    assert example["target_words"].numpy().tolist() == [7, END]


def test_batches_hold_every_example_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(1, 60, (3000, 2))
    rows = tf.data.Dataset.from_tensor_slices((np.arange(1, 3001), lengths))
    rows = rows.map(
        lambda i, n: {"source_words": tf.fill(n[:1], i), "target_words": tf.fill(n[1:], i)}
    )
    found = list(batches(rows, 32, 2000, seed=0).as_numpy_iterator())
    assert sorted(i for b in found for i in b["source_words"][:, 0]) == list(range(1, 3001))
    assert max(len(b["source_words"]) for b in found) <= 33
    assert lengths.sum() / sum(x.size for b in found for x in b.values()) > 0.8


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("longest", [100, 400, 1500])
def test_a_few_long_rows_do_not_blow_up_their_batches(side, longest):
    lengths = np.random.default_rng(0).integers(3, 12, (1500, 2))
    lengths[::300, side] = longest
    rows = tf.data.Dataset.from_tensor_slices((np.arange(1, 1501), lengths)).map(
        lambda i, n: {"source_words": tf.fill(n[:1], i), "target_words": tf.fill(n[1:], i)}
    )
    cut = batches(rows, 32, 600, seed=0)
    assert [spec.shape.rank for spec in cut.element_spec.values()] == [2, 2]
    found = list(cut.as_numpy_iterator())
    assert sorted(i for b in found for i in b["source_words"][:, 0]) == list(range(1, 1501))
    shared = [b for b in found if len(b["source_words"]) > 1]
    assert max(sum(x.size for x in b.values()) for b in shared) <= 2 * 600
    assert sum(len(b["source_words"]) >= 30 for b in found) >= 1500 // 32 - 5


@pytest.mark.parametrize("tokens", [2**30, 10**12, 2**63 - 1])
def test_a_huge_limit_of_tokens_leaves_batches_whole(examples, tokens):
    assert [len(b["source_words"]) for b in batches(examples, 20, tokens)] == [20, 20]


def test_the_rate_fits_its_budget():
    settings = kc.TrainSettings(learning_rate=1, warmup_steps=10, decay_from=0.5, minutes=1)
    rates = [learning_rate(settings, step, step / 1000) for step in (0, 9, 500, 750, 1000)]
    assert rates == pytest.approx([0.1, 1, 1, 0.5, 0])
    budget = Budget(settings, started=time.monotonic())
    budget.resume(step=5, seconds=60)
    assert budget.spent == 1


def test_muon_steps_a_hidden_matrix_evenly_along_its_gradients_singular_vectors():
    gradient = np.random.default_rng(0).normal(size=(16, 48)).astype("float32")
    gradient[0] *= 10
    for value in (gradient, gradient.T):
        hidden, table = (keras.Variable(0 * value, name=name) for name in ("a", "embeddings"))
        Muon(1.0, weight_decay=0).apply([value, value], [hidden, table])
        left, _, right = np.linalg.svd(value, full_matrices=False)
        step = left.T @ -hidden.numpy() @ right.T / (0.2 * 48**0.5)
        assert_allclose(step, np.eye(16), atol=0.35)
        assert_allclose(step, np.diag(np.diag(step)), atol=1e-3)
        assert_allclose(table.numpy(), -np.sign(value), atol=1e-2)


def test_the_average_of_the_weights_is_kept_where_it_is_better(examples):
    model = tiny()
    kc.train(model, examples, examples, kc.TrainSettings(steps=60, validations=1), quiet=True)
    good = model.get_weights()
    noise = [np.random.default_rng(0).normal(size=weight.shape) for weight in good]

    def shake(step, logs):
        sign = 1 if step < 10 else -1
        model.set_weights([w + sign * n for w, n in zip(good, noise, strict=True)])

    settings = kc.TrainSettings(steps=16, learning_rate=1e-9, validations=1)
    shaker = keras.callbacks.LambdaCallback(on_train_batch_begin=shake)
    kc.train(model, examples, examples, settings, callbacks=[shaker], quiet=True)
    for found, expected in zip(model.get_weights(), good, strict=True):
        assert_allclose(found, expected, atol=1e-5)


def test_the_fused_optimiser_is_adamw():
    results = []
    for kind in (FusedAdamW, keras.optimizers.AdamW):
        weight, optimizer = keras.Variable([1.0, -2.0]), kind(0.1, 0.05, beta_2=0.98)
        for _ in range(5):
            optimizer.apply([weight * weight], [weight])
        results.append(weight.numpy())
    assert_allclose(*results, atol=1e-5)


@pytest.mark.parametrize(
    ("pairs", "message"), [([("a", None)], r"pairs\[0\]"), ([("a", "b")], "no training examples")]
)
def test_fit_names_what_is_wrong_with_its_pairs(pairs, message):
    with pytest.raises(kc.InputError, match=message):
        kc.fit(pairs, model=kc.ModelSettings(**SIZES))
