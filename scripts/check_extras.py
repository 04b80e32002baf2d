"""`make extras-check`: every sensible way to install gpu_pz resolves, and to one CUDA.

python scripts/check_extras.py [PROJECT_FOLDER]
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

_REST = "atari,cc,render,train,torchrl,onnx"
# pip takes a torch for CUDA 13 unasked. uv has to be told, as the README says.
_TORCH_FOR_CUDA_13 = "torch>=2.11"
_NVRTC_12, _NVRTC_13 = "nvidia-cuda-nvrtc-cu12==", "nvidia-cuda-nvrtc=="

# A Python version, and what would follow `pip install` in a clone. A set of extras that resolves
# vouches for all of its subsets.
_INSTALLS = [
    ("3.10", [f".[cuda12,{_REST}]"]),
    ("3.14", [f".[cuda12,{_REST}]"]),
    ("3.10", [f".[cuda13,{_REST}]", _TORCH_FOR_CUDA_13]),
    ("3.14", [f".[cuda13,{_REST}]", _TORCH_FOR_CUDA_13]),
    ("3.12", [f".[cuda12,{_REST},benchmarl]"]),
    ("3.12", [f".[cuda13,{_REST},benchmarl]", _TORCH_FOR_CUDA_13]),
    # Colab's pins, apart: its torch 2.11 is a build for CUDA 12, which PyPI does not have.
    ("3.12", [".[cuda12]", "cupy-cuda12x==14.0.1"]),
    ("3.12", [f".[{_REST}]", "torch==2.11.0"]),
    ("3.12", [f".[{_REST}]", "-r requirements-dev-cuda12.txt"]),
]


def fault(project: str, python: str, requirements: list[str]) -> str | None:
    target = (f"--python-version={python}", "--python-platform=x86_64-manylinux_2_28")
    options = ("--no-python-downloads", "--no-annotate", *target)
    result = subprocess.run(
        [sys.executable, "-m", "uv", "pip", "compile", "-", *options],
        input="\n".join(requirements),
        cwd=project,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        return result.stderr.strip()
    if _NVRTC_12 in result.stdout and _NVRTC_13 in result.stdout:
        return f"It mixes CUDA 12 and 13:\n{result.stdout}"
    return None


def main(project: str = ".") -> int:
    with ThreadPoolExecutor() as pool:
        faults = list(pool.map(lambda case: fault(project, *case), _INSTALLS))
    for (python, requirements), found in zip(_INSTALLS, faults, strict=True):
        print(f"{'FAILED' if found else 'ok':7}Python {python}: {' '.join(requirements)}")
        if found:
            print(found)
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
