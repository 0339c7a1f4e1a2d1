"""Starting one model from the weights of another."""

import keras

from keras_copy.errors import InputError
from keras_copy.models.objective import Trainable


def transfer_weights(source: Trainable, target: Trainable) -> None:
    """Give `target` the weights of `source`. Settings that change no shape may differ, and
    `target`'s vocabulary may have further words at its end."""
    given, wanted = _weights_in_common(source, target), _weights_in_common(target, source)
    values = [weight.numpy() for weight in given]
    if len(given) == len(wanted):
        grown = target.grown_weights(source)
        values = [grown.get(id(w), value) for w, value in zip(wanted, values, strict=True)]
    if [value.shape for value in values] != [tuple(w.shape) for w in wanted]:
        raise InputError(
            "The two models' weights differ in shape. Keep the mechanism, the sizes, the side "
            "tasks and the vocabulary of the model that you start from."
        )
    for weight, value in zip(wanted, values, strict=True):
        weight.assign(value)


def _weights_in_common(model: Trainable, other: Trainable) -> list[keras.Variable]:
    left_out = set() if other.optional_weights else set(map(id, model.optional_weights))
    return [weight for weight in model.weights if id(weight) not in left_out]
