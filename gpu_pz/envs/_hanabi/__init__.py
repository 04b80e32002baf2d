"""The parts of Hanabi that are written in Python."""
