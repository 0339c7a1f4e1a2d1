"""The job that turns users' files into a vocabulary and records, and checks the data."""

from keras_copy.lazy import lazy_names

__getattr__ = lazy_names(__name__, {"prepare": "job", "Data": "job"})
