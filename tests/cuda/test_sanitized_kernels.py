"""Every game's CUDA kernels are free of races, overruns and undefined behaviour."""

import dataclasses

import numpy as np
import pytest

from tests.cuda.tools import games, sanitizers
from tests.cuda.tools.worker import on_emulator


def keep_launches(driver):
    """Returns a list that gains each later launch, with its memory as it stood beforehand."""
    launches = []

    def run(launch):
        memory = {start: launch.memory[start].copy() for _, start, _ in launch.pointers()}
        launches.append(dataclasses.replace(launch, memory=memory))
        launch.run()

    driver.run = run
    return launches


@pytest.mark.thorough
@pytest.mark.parametrize("sanitizer", sanitizers.SANITIZERS)
@pytest.mark.parametrize("game", games.ALL)
@on_emulator
def test_the_sanitizers_find_nothing(driver, game, sanitizer):
    # A whole tile and a part of one.
    size = games.program(game).tiling.cuda_lanes + 1
    with games.make(game, size, device="cuda", final_obs=True, global_state=True) as env:
        env.reset(seed=3)
        for _ in range(30):
            env.step(env.sample_actions())
        env.synchronize()

        launches = keep_launches(driver)
        for _ in range(3):
            env.step(env.sample_actions().get())
        env.step(games.upload(env, np.full(env.sample_actions().shape, np.nan)))
        with pytest.raises(ValueError, match="Bad action"):
            env.synchronize()
        list(games.tour(env))
    assert {launch.name for launch in launches} == {"gpz_step", "gpz_check", "gpz_sample"}
    sanitizers.replay(launches, sanitizer)
