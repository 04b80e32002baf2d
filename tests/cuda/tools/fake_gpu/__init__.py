"""Torch on CUDA with no GPU: CPU tensors that follow CUDA's rules, beside CuPy on the stub driver.

`plugin` is the way in. Everything that either library queues or waits for passes through `machine`.
"""
