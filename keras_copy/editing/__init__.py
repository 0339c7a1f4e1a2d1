"""What editing does with plain strings, for training and for a device. Imports no TensorFlow."""
