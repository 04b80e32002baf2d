"""`Vec3` and `Quat` against NumPy and SciPy."""

from pathlib import Path

import numpy as np
from gymnasium import spaces
from scipy.spatial.transform import Rotation

from gpu_pz import Field, Spec, Team
from tests.helpers import make

ROTATIONS = Spec(
    name="rotations",
    rules=Path(__file__).with_name("rotations.cuh"),
    teams=[Team("t", ["a"], spaces.Box(0, 1, (1,)), spaces.Discrete(2))],
    state={
        "vectors": Field((2, 3)),
        "quats": Field((2, 4)),
        "number": Field(),
        "measures": Field((5,)),
        **{name: Field((3,)) for name in ("sum", "cross", "unit", "rotated")},
        **{name: Field((4,)) for name in ("product", "inverse", "about", "spun")},
    },
)


def operate(count, device):
    """On random arguments, and in env 0 on vectors and quaternions of zeros."""
    rng = np.random.default_rng(0)
    with make(ROTATIONS, count, device) as env:
        env.reset(seed=0)
        for name in ("vectors", "quats", "number"):
            values = np.float32(rng.uniform(-1, 1, (count, *ROTATIONS.state[name].shape)))
            values[0] = name == "number"
            env.state[name] = values * (4 if name == "number" else 1)
        env.step(np.zeros((count, 1), np.int32))
        return {name: env.snapshot()[name] for name in ROTATIONS.state}


def rotation(quats):
    return Rotation.from_quat(np.roll(quats, -1, axis=1))


def test_vectors_and_rotations_match_scipy(device):
    found = {name: np.float64(values[1:]) for name, values in operate(5000, device).items()}
    a, b = found["vectors"].swapaxes(0, 1)
    p, q = map(rotation, found["quats"].swapaxes(0, 1))
    size, number = np.linalg.norm(a, axis=1, keepdims=True), found["number"][:, None]
    vectors = {
        "sum": ((-(a + b) * 2 - 3 * b / 4 + a) * 3 - b) / 2,
        "cross": np.cross(a, b),
        "unit": a / size,
        "rotated": p.apply(a),
    }
    for name, expected in vectors.items():
        np.testing.assert_allclose(found[name], expected, atol=1e-6, err_msg=name)
    turns = {
        "product": p * q,
        "inverse": p.inv(),
        "about": Rotation.from_rotvec(a / size * number),
        "spun": Rotation.from_rotvec(a * number) * p,
    }
    for name, expected in turns.items():
        assert (rotation(found[name]) * expected.inv()).magnitude().max() < 2e-6, name
        np.testing.assert_allclose(np.linalg.norm(found[name], axis=1), 1, atol=1e-6)
    measures = [(a * b).sum(1), size, size**2, p.as_euler("ZYX")[:, 0], np.full(len(a), 2)]
    np.testing.assert_allclose(found["measures"], np.column_stack(measures), atol=1e-5)


def test_zeros_turn_nothing(device):
    found = operate(1, device)
    assert not found["unit"].any()
    for name in ("product", "inverse", "about", "spun"):
        assert found[name].tolist() == [[1, 0, 0, 0]], name
