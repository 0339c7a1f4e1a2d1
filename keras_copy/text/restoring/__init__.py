"""From the words that a model chose back to text."""
