"""Whole runs: training, evaluating, logging and resuming."""
