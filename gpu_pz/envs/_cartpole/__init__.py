"""Gymnasium's CartPole."""
