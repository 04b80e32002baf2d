"""Adapters for Gymnasium, PettingZoo and other libraries."""
