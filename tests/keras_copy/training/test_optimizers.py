import keras
import numpy as np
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


def test_the_fused_optimiser_is_adamw():
    results = []
    for kind in (FusedAdamW, keras.optimizers.AdamW):
        weight, optimizer = keras.Variable([1.0, -2.0]), kind(0.1, 0.05, beta_2=0.98)
        for _ in range(5):
            optimizer.apply([weight * weight], [weight])
        results.append(weight.numpy())
    assert_allclose(*results, atol=1e-5)
