"""The job that predicts for whole files."""

from keras_copy.lazy import lazy_names

__getattr__ = lazy_names(__name__, {"predict_files": "job"})
