"""Batches, workers, traces and saved files."""
