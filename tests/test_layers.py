"""The adapters, the trainer and the games use nothing private of another layer."""

import ast
import functools
import importlib
import re

import pytest

from tests.helpers import ROOT

LAYERS = ("wrappers", "train", "envs", "_learning")
# Imports point one way. The command line is above all of these.
BELOW = {
    "core": (),
    "_learning": ("core",),
    "wrappers": ("core", "_learning"),
    "train": ("core", "_learning"),
    "envs": ("core", "wrappers"),
}
# A port is compared through the adapters, which are imported only then.
UPWARDS = {("gpu_pz.testing._compare", "gpu_pz.wrappers")}
# The one import from a neighbour: an adapter can seat a trained policy, and imports it only then.
SIDEWAYS = {("gpu_pz.wrappers._shared.players", "gpu_pz.train.Policy")}

# What is private and yet shared: who may import it, and why.
SHARED = {
    "gpu_pz._backends.native": (["train"], "Fused networks need the compiler and the threads."),
    "gpu_pz._choices": (["train", "wrappers"], "It knows only spaces and masks, and no env."),
    "gpu_pz._extras.needs_extra": (LAYERS, "It names this package's own extras."),
    "gpu_pz._files": (["train", "envs"], "Paths and files are treated alike. It knows no env."),
    "gpu_pz._learning": (["train", "wrappers"], "It is their own code, held to the same rule."),
    "gpu_pz._moved.make_portable": (["train", "wrappers"], "It knows this package's own pickles."),
    "gpu_pz._registry.gives_built_in": (["train"], "It knows this package's own games."),
    "gpu_pz._registry.is_edited": (["train"], "It knows this package's own games."),
    "gpu_pz._statistics": (["train", "wrappers"], "Its fused kernels need the core's compilers."),
    "gpu_pz.wrappers._gymnasium.env": (["envs"], "Atari's ids add ale-py's methods to it."),
    "gpu_pz.wrappers._pettingzoo": (["envs"], "A drop-in module is these adapters by other names."),
}

_BY_NAME = {"getattr", "hasattr", "setattr", "delattr", "attrgetter", "methodcaller"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_within(name, parent):
    return f"{name}.".startswith(f"{parent}.")


def layer_of(name):
    folder = [*name.split("."), ""][1]
    return folder if folder in LAYERS else "core"


@functools.cache
def sources():
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
        for path in (ROOT / "gpu_pz").rglob("*.py")
    }


@functools.cache
def private_names_of(layer):
    """Its modules, its classes' members, and the attributes that it assigns."""
    names = set()
    for module, tree in sources().items():
        if layer_of(module) != layer:
            continue
        names.update(module.split("."))
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names.add(node.attr)
            elif isinstance(node, ast.ClassDef):
                for member in node.body:
                    targets = getattr(member, "targets", [getattr(member, "target", member)])
                    names.update(getattr(t, "name", getattr(t, "id", "")) for t in targets)
    return set(filter(is_private, names))


def imports(tree):
    """Each of the package's names that is imported, and what it is called there."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if is_within(prefix + alias.name, "gpu_pz"):
                    yield prefix + alias.name, alias.asname or alias.name


def names_used(tree):
    """The package's names that are imported, reached from an import, or written as a string."""
    imported = {local: name for name, local in imports(tree)}
    yield from imported.values()
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and is_private(node.attr):
            first, _, rest = ast.unparse(node).partition(".")
            if first in imported or first == "gpu_pz":
                yield f"{imported.get(first, first)}.{rest}"
        elif isinstance(node, ast.Constant) and re.match(r"gpu_pz(\.\w+)*\._", str(node.value)):
            yield node.value


def is_public(name):
    if any(map(is_private, name.split("."))):
        return False
    module, _, last = name.rpartition(".")
    if name in sources() or f"{name}.__init__" in sources() or layer_of(name) != "core":
        return True
    return last in importlib.import_module(module).__all__


def attributes_used(tree):
    """Those of any object but `self`, which counts too in a subclass of one of the core's."""
    of_core = {local for name, local in imports(tree) if layer_of(name) == "core"}
    inherits = any(
        ast.unparse(base).partition(".")[0] in of_core
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
        for base in node.bases
    )
    own = () if inherits else ("self", "cls", "super()")
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in own:
            yield node.attr
        elif isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in _BY_NAME:
            for text in (arg.value for arg in node.args if isinstance(arg, ast.Constant)):
                yield from str(text).split(".")
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            table = ast.unparse(node.value)
            if table.startswith("vars(") or table.endswith(".__dict__"):
                yield node.slice.value


def reaches(layer, tree):
    """Types are unknown, so an attribute counts if it has the name of a private one elsewhere.

    That is any of the core's, and any of another layer's that this one does not have too.
    """
    allowed = [name for name, (layers, _) in SHARED.items() if layer in layers]
    allowed.append(f"gpu_pz.{layer}")
    names = {
        name
        for name in names_used(tree)
        if not any(is_within(name, parent) for parent in allowed) and not is_public(name)
    }
    others = [other for other in LAYERS if other != layer and other not in BELOW[layer]]
    theirs = set().union(*map(private_names_of, others)) - private_names_of(layer)
    # A relative import would hide where it leads.
    relative = {ast.unparse(node) for node in ast.walk(tree) if getattr(node, "level", 0)}
    return names | relative | (private_names_of("core") | theirs) & set(attributes_used(tree))


def test_no_layer_reaches_into_another():
    found = {
        module: reaches(layer_of(module), tree)
        for module, tree in sources().items()
        if layer_of(module) != "core"
    }
    assert set(map(layer_of, found)) == set(LAYERS)
    assert {module: names for module, names in found.items() if names} == {}


def test_imports_point_one_way():
    upwards = {
        (module, name)
        for module, tree in sources().items()
        if module != "gpu_pz.__main__" and not is_within(module, "gpu_pz._cli")
        for name, _ in imports(tree)
        if is_within(name, "gpu_pz._cli")
        or layer_of(name) not in (layer_of(module), *BELOW[layer_of(module)])
    }
    assert upwards == SIDEWAYS | UPWARDS


@pytest.mark.parametrize("shared", SHARED)
def test_whatever_is_shared_is_needed(shared):
    layers, _ = SHARED[shared]
    assert any(
        is_within(name, shared)
        for module, tree in sources().items()
        if layer_of(module) in layers
        for name, _ in imports(tree)
    )


@pytest.mark.parametrize("layer", ["wrappers", "train", "envs"])
@pytest.mark.parametrize(
    ("planted", "caught"),
    [
        ("from gpu_pz._runtime.arrays import to_host", "gpu_pz._runtime.arrays.to_host"),
        ("from gpu_pz._env import Env", "gpu_pz._env.Env"),
        ("def late():\n import gpu_pz._codegen.schema as s", "gpu_pz._codegen.schema"),
        ("from gpu_pz import _registry", "gpu_pz._registry"),
        ("from gpu_pz.drawing import _font", "gpu_pz.drawing._font"),
        ("from gpu_pz.drawing import Image", "gpu_pz.drawing.Image"),
        ("from gpu_pz import drawing\ndrawing._font(9)", "gpu_pz.drawing._font"),
        ("import gpu_pz as g\ng._make.make", "gpu_pz._make"),
        ("import_module('gpu_pz._make')", "gpu_pz._make"),
        ("from .._runtime import arrays", "from .._runtime import arrays"),
        ("env._spec.name", "_spec"),
        ("self.batch._runner().storage.view('engine.finished')", "_runner"),
        ("env.params._storage", "_storage"),
        ("envs[0]._started = True", "_started"),
        ("getattr(env, '_schema')", "_schema"),
        ("operator.attrgetter('batch._arrays')", "_arrays"),
        ("vars(env)['_origin']", "_origin"),
        ("from gpu_pz import Env\nclass Mine(Env):\n def f(self): self._lock", "_lock"),
    ],
)
def test_a_planted_reach_is_caught(layer, planted, caught):
    assert caught in reaches(layer, ast.parse(planted))


def test_what_one_layer_may_import_another_may_not():
    tree = ast.parse(
        "from gpu_pz.wrappers._pettingzoo.aec import AECEnv\nfrom gpu_pz import Env, drawing\n"
        "self._spec = env.spec"
    )
    assert reaches("wrappers", tree) == reaches("envs", tree) == set()
    assert reaches("train", tree) == {"gpu_pz.wrappers._pettingzoo.aec.AECEnv"}


@pytest.mark.parametrize(
    ("layer", "planted", "caught"),
    [
        ("train", "env.unwrapped._needs_masks", "_needs_masks"),
        ("wrappers", "policy._seats", "_seats"),
        ("envs", "policy._seats", "_seats"),
        ("wrappers", "import_module('gpu_pz.train._policy')", "gpu_pz.train._policy"),
    ],
)
def test_a_planted_reach_into_a_neighbour_is_caught(layer, planted, caught):
    assert caught in reaches(layer, ast.parse(planted))
