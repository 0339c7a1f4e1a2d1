import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from keras_copy.training.optimizers import FusedAdamW, Muon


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


@pytest.mark.parametrize(
    ("shape", "blocks"), [((20, 24), 1), ((64, 16), 1), ((16, 64), 1), ((260, 300), 2)]
)
def test_muon_takes_the_newton_schulz_steps_of_each_block(shape, blocks):
    gradient = np.random.default_rng(0).normal(size=shape).astype("float32")
    gradient[0] *= 30
    expected = []
    for block in np.split(gradient.astype(float), blocks, 1):
        left, values, right = np.linalg.svd(block / np.linalg.norm(block), full_matrices=False)
        for _ in range(4):
            values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
        expected.append(0.2 * max(block.shape) ** 0.5 * (left * values) @ right)
    weight = keras.Variable(0 * gradient)
    Muon(1.0, weight_decay=0).apply([gradient], [weight])
    assert_allclose(-weight.numpy(), np.concatenate(expected, 1), atol=2e-3)


def test_the_fused_optimiser_is_adamw():
    results = []
    for kind in (FusedAdamW, keras.optimizers.AdamW):
        weight, optimizer = keras.Variable([1.0, -2.0]), kind(0.1, 0.05, beta_2=0.98)
        for _ in range(5):
            optimizer.apply([weight * weight], [weight])
        results.append(weight.numpy())
    assert_allclose(*results, atol=1e-5)
