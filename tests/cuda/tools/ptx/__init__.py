"""Runs the PTX that NVRTC makes of a kernel, in lockstep as warps do, and counts its instructions.

The emulator runs the source through g++, a thread at a time. This is slower, but it checks NVIDIA's
compiler too, and it shows which threads sit idle.
"""
