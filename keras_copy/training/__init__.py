"""Training with `model.fit`: batches, the objective, the schedule and checkpoints."""
