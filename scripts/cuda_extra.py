"""Prints the extra that this machine's GPU needs: cuda12, cuda13, or none if it has no GPU.

It runs before anything is installed, so it uses the standard library alone.
"""

import os
import re
import shutil
import subprocess
import sys

# CUDA 13 compiles for nothing older, though its driver still runs those cards.
_OLDEST_CAPABILITY_OF_CUDA_13 = 7.5


def _nvidia_smi(*arguments: str) -> str:
    return subprocess.run(
        ["nvidia-smi", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ).stdout


def has_gpu() -> bool:
    """A GPU whose driver is broken counts, and one that the user has hidden does not."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    return "No devices were found" not in _nvidia_smi()


def cuda_extra() -> str:
    if not has_gpu():
        return "none"
    summary = _nvidia_smi()
    version = re.search(r"CUDA (?:UMD )?Version: *(\d+)", summary)
    if not version:
        raise RuntimeError(f"nvidia-smi shows no CUDA version. It says:\n{summary.strip()}")
    major = int(version[1])
    if major < 12:
        raise RuntimeError(f"The NVIDIA driver is for CUDA {major}, and gpu_pz needs 12 or later.")
    listing = _nvidia_smi("--query-gpu=compute_cap", "--format=csv,noheader")
    capabilities = map(float, re.findall(r"^\d+\.\d+$", listing, re.MULTILINE))
    has_old_card = any(capability < _OLDEST_CAPABILITY_OF_CUDA_13 for capability in capabilities)
    return "cuda12" if major == 12 or has_old_card else "cuda13"


if __name__ == "__main__":
    try:
        print(cuda_extra())
    except RuntimeError as error:
        sys.exit(f'{error}\nTo use the CPU, set CUDA_VISIBLE_DEVICES="".')
