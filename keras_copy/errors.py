"""The error for mistakes that the user can put right."""


class InputError(ValueError):
    """Bad data, settings or arguments. The message names the cause and the remedy."""
