"""Judging a model's outputs. The text scores themselves are in `pipeline.metrics`."""
