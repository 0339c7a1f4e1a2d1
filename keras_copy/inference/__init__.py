"""Text to text with a trained model: the graph that both exports hold, and keywords."""
