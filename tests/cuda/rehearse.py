"""Runs a module with CuPy on the stub driver.

python -m tests.cuda.rehearse MODULE [ARGUMENT ...]
"""

import os
import runpy
import sys

from tests.cuda.tools import driver

if __name__ == "__main__":
    # Hides any real GPU, which the stub driver puts out of torch's reach.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    stub = driver.install()
    del sys.argv[0]
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    finally:
        stub.finish()
