"""Writing and checking the two exports: the SavedModel and the TFLite file."""
