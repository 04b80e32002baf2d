"""Imports point one way: cli -> train, wrappers -> core <- envs. Missing extras are named."""

import ast
import graphlib
import re

from tests.helpers import ROOT, run_python
from tests.test_layers import SIDEWAYS, UPWARDS

MAY_IMPORT = {
    "core": set(),
    "testing": {"core"},
    "envs": {"core"},
    "_learning": {"core"},
    "wrappers": {"core", "_learning"},
    "drop-ins": {"core", "envs", "wrappers"},
    "train": {"core", "_learning"},
    "_cli": {"core", "_learning", "testing", "wrappers", "train"},
}
# The package's front door, and what `python -m gpu_pz` runs.
ALSO = {"gpu_pz.__init__": {"testing"}, "gpu_pz.__main__": {"_cli"}}


def layer(module):
    # Hanabi's drop-in has an AEC class of its own, and Atari's ids have Gymnasium classes.
    if re.match(r"gpu_pz\.envs\.(\w+_v\d+|_hanabi\.aec|_atari\.(single|vector))\b", module):
        return "drop-ins"
    folder = [*module.split("."), ""][1]
    return folder if folder in MAY_IMPORT else "core"


def imported_by(path):
    """Includes the imports inside functions."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which this test cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    wrong, crossings = [], set()
    for path in (ROOT / "gpu_pz").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        allowed = {layer(module), *MAY_IMPORT[layer(module)], *ALSO.get(module, ())}
        for name in imported_by(path):
            if name.split(".")[0] == "gpu_pz" and (module, name) not in SIDEWAYS | UPWARDS:
                crossings.add((layer(module), layer(name)))
                wrong += [f"{module} imports {name}"] * (layer(name) not in allowed)
    assert wrong == []
    assert {importer for importer, _ in crossings} == set(MAY_IMPORT)


def test_no_modules_import_one_another_in_a_circle():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "gpu_pz").rglob("*.py")
    }
    graph = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported_by(path)}
        for module, path in paths.items()
    }
    for module, late in UPWARDS:
        graph[module].remove(late)
    # A circle raises CycleError, which lists it.
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("gpu_pz._spec") < order.index("gpu_pz._env") < order.index("gpu_pz")


def test_with_no_extras_the_core_works_and_everything_else_names_its_extra():
    code = """
        import sys
        optional = "PIL pygame torch stable_baselines3 torchrl tensordict cupy scipy matplotlib"
        sys.modules.update(dict.fromkeys(optional.split()))

        import gpu_pz, gpu_pz._cli, gpu_pz.wrappers._shared.display
        from importlib import import_module
        env = gpu_pz.make("cartpole_v1", device="cpu")
        env.reset(seed=0)
        for use in [
            env.render,
            lambda: gpu_pz.record_episode(env, "unwritten.gif"),
            gpu_pz.wrappers._shared.display._pygame,
            lambda: gpu_pz.make("cartpole_v1", device="cpu", arrays="torch"),
            lambda: import_module("gpu_pz.train"),
            lambda: import_module("gpu_pz.wrappers.sb3"),
            lambda: import_module("gpu_pz.wrappers.torchrl"),
            lambda: import_module("gpu_pz.wrappers.benchmarl"),
            lambda: gpu_pz.make("cartpole_v1", device="cuda"),
        ]:
            try:
                use()
            except (ImportError, RuntimeError) as error:
                print(error)
    """
    named = re.findall(r"`(\w+)` extra", run_python(code))
    assert named == [*["render"] * 3, *["train"] * 3, "torchrl", "benchmarl", "cuda13"]


def test_what_is_imported_upwards_waits_until_it_is_used():
    loaded = run_python("import sys, gpu_pz; print(*sys.modules)").split()
    for module, late in UPWARDS:
        assert module in loaded
        assert late not in loaded


def test_the_canvas_is_an_attribute_that_imports_pillow_only_when_used():
    code = """
        import sys
        from gpu_pz import *
        import gpu_pz
        print(sorted({"PIL", "cupy", "torch"} & sys.modules.keys()), hasattr(gpu_pz, "draw"))
        print(gpu_pz.drawing.Canvas((3, 2)).pixels().shape)
    """
    assert run_python(code).splitlines() == ["[] False", "(2, 3, 3)"]
