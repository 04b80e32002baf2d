"""Reads what NVRTC made of a kernel for sm_90, the H100's architecture."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ARCHITECTURE = 90

# One multiprocessor, from the CUDA programming guide's table for compute capability 9.0.
_MOST_WARPS, _MOST_BLOCKS, _SCHEDULERS = 64, 32, 4
_REGISTERS, _REGISTER_UNIT = 65536, 256
_SHARED_BYTES, _SHARED_UNIT, _SHARED_RESERVED = 228 * 1024, 128, 1024

_OPCODE = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(?:@!?\w+\s+)?([A-Z][\w.]*)")


def disassembler():
    """nvdisasm from NVIDIA's wheel or from a toolkit, or None."""
    in_wheels = (path for folder in sys.path for path in Path(folder).glob("nvidia/*/bin/nvdisasm"))
    return next(in_wheels, None) or shutil.which("nvdisasm")


needs_disassembler = pytest.mark.skipif(not disassembler(), reason="nvdisasm is not installed")


def listing(cubin, kernel):
    """A kernel's machine code as text, with that of the functions that it calls."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        Path(file.name).write_bytes(cubin)
        text = subprocess.check_output([disassembler(), "--print-code", file.name], text=True)
    return text.split(f"\n.text.{kernel}:")[1].split("\n.text.")[0]


def opcodes(cubin, kernel):
    return _OPCODE.findall(listing(cubin, kernel))


def occupancy(resources, threads):
    """The share of a multiprocessor's warps that a kernel can keep resident."""
    warps = -(-threads // 32)
    warp_registers = _round_up(32 * resources.registers, _REGISTER_UNIT)
    blocks = min(
        _MOST_BLOCKS,
        _MOST_WARPS // warps,
        _REGISTERS // _SCHEDULERS // warp_registers * _SCHEDULERS // warps,
        _SHARED_BYTES // _round_up(resources.shared_bytes + _SHARED_RESERVED, _SHARED_UNIT),
    )
    return blocks * warps / _MOST_WARPS


def _round_up(number, unit):
    return -(-number // unit) * unit
