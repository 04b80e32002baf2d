"""Gymnasium's adapters, and the wrappers for its vector form."""
