"""The parts of Hanabi that run on the host: sizes, drawing and the AEC drop-in."""
