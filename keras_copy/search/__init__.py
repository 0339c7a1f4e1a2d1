"""One beam search, and the constraints that plug into it. It knows no model."""
