"""The embedded server, which answers as TensorFlow Serving does. See `serving.server.app`."""
