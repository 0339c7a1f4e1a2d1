"""Calling a TFLite file's fixed shapes, in the way that its task needs."""
