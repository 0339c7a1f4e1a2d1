"""The stages of a run: prepare, train, export, evaluate and push."""
