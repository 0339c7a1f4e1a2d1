"""JSON Schemas, tool lists and regular expressions as what a model may write. No TensorFlow."""

from keras_copy.tasks.extraction.schema.schema import Schema

__all__ = ["Schema"]
