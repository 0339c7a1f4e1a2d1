"""The one way from pairs to a model, which `keras_copy.fit` and the pipeline both take."""
