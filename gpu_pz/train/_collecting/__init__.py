"""Plays games, and keeps the steps that an update learns from."""
