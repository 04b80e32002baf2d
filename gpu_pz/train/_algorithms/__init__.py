"""Turns collected steps into better weights."""
