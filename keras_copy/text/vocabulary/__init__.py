"""The words that a model knows: counting and choosing them, and numbering tokens by them."""
