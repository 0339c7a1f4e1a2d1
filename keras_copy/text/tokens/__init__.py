"""The one definition of a token, and what can be told of one by looking at it."""
