"""Turns a Spec into the one source that both devices build."""
