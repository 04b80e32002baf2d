"""Tools that compile, run and drive the CUDA path on a machine with no GPU."""
