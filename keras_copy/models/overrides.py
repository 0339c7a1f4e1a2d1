"""Calling a model's methods, which a user's subclass may override with an earlier signature."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any


def with_optional(method: Callable[..., Any], **arguments: Any) -> Callable[..., Any]:
    """`method` with those of `arguments` that it names. The others keep their defaults."""
    named = inspect.signature(method).parameters
    return partial(method, **{name: x for name, x in arguments.items() if name in named})
