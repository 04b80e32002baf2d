"""The parts of `gpu-pz play`: the keys, the match, the window and the loop that joins them."""
