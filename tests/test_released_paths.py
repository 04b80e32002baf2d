"""Every public module and every header of release 0.1.0 is still found under its name."""

import dataclasses
import importlib
from pathlib import Path

import pytest

from gpu_pz._codegen.program import Program, packaged_header
from tests.toy_games import nim

# That release's files and folders under gpu_pz/, but for those with a leading underscore.
PATHS = (Path(__file__).with_name("stored") / "paths_0.1.0.txt").read_text().split()
HEADERS = [path.removeprefix("raw_kernels/") for path in PATHS if path.endswith(".cuh")]
MODULES = [path.removesuffix(".py").strip("/") for path in PATHS if not path.endswith(".cuh")]


@pytest.mark.parametrize("path", MODULES)
def test_a_released_module_can_be_imported_in_both_ways(path):
    name = f"gpu_pz.{path.replace('/', '.')}"
    package, _, last = name.rpartition(".")
    assert getattr(__import__(package, fromlist=[last]), last) is importlib.import_module(name)


@pytest.mark.parametrize("header", HEADERS)
def test_a_users_rules_can_include_a_released_header(header, tmp_path):
    rules = tmp_path / "own.cuh"
    rules.write_text(f'#include "{header}"\n')
    source = Program(dataclasses.replace(nim(), rules=rules)).source
    assert f'/{packaged_header(header).name}"' in source
