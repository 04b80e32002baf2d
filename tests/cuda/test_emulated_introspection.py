"""What an adapter asks of an env on the emulated GPU equals the CPU's answer."""

import numpy as np
import pytest

from tests.cuda.tools import games
from tests.cuda.tools.stub_envs import GAME
from tests.cuda.tools.worker import on_emulator
from tests.helpers import assert_same


@pytest.mark.parametrize("arrays", ["cupy", "numpy"])
@on_emulator
def test_observing_and_converting_give_the_envs_own_kind_of_array(driver, arrays):
    env = games.make(GAME, 33, device="cuda", arrays=arrays, autoreset="disabled")
    reference = games.make(GAME, 33, device="cpu", autoreset="disabled")
    for batch in (env, reference):
        batch.reset(seed=0)
        for _ in range(9):
            batch.step(batch.asarray(np.ones(batch.action_shape, np.int32)))
    assert env.xp.__name__ == arrays
    assert_same(env.observe(), reference.observe())
    assert type(env.asarray([1])) is env.xp.ndarray
    # CuPy would copy with a kernel of its own, which the emulator cannot run.
    if arrays == "numpy":
        np.testing.assert_array_equal(env.finished, reference.finished, strict=True)
        assert 0 < reference.finished.sum() < 33
