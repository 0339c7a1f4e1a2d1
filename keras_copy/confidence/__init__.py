"""The probability that an output is right, and how it is fitted. Imports no TensorFlow."""
