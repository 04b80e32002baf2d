"""Madrona's 3D games."""
