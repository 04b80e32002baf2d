"""Compiles a game's source, and runs it on a device."""
