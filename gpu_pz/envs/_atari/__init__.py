"""The parts of the Atari games that run on the host."""
