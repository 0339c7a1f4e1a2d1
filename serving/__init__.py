"""Exporting, serving and calling trained models. See docs/library.md."""

from keras_copy.lazy import lazy_names

_MODULES = {
    "export_saved_model": "export.saved_model",
    "convert_to_tflite": "export.tflite",
    "load": "loading",
    "Predictor": "runtime.predictor",
    "Prediction": "runtime.prediction",
    "Token": "runtime.prediction",
    "Keyword": "runtime.prediction",
    "KeywordTransformer": "keyword_transformer",
    "Client": "client",
    "Repository": "repository",
}
__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)
