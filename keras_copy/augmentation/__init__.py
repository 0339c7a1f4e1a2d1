"""Making training pairs out of few pairs, and out of text with no targets. No TensorFlow."""
