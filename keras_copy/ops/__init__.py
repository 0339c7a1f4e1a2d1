"""Tensor types, and the small operations and loops that everything above is written in."""
