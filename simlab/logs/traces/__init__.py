"""Logs that record each call of a run."""
