"""From pairs to what a model trains on: the dev split, features, records and batches."""
