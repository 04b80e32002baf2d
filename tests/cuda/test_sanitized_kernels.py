"""Every game's CUDA kernels are free of races, overruns and undefined behaviour."""

import dataclasses
import re

import numpy as np
import pytest

from tests.cuda.tools import games, sanitizers
from tests.cuda.tools.emulator import KernelError
from tests.cuda.tools.worker import on_emulator

pytestmark = pytest.mark.thorough


def keep_launches(driver):
    """Returns a list that gains each later launch, with its memory as it stood beforehand."""
    launches = []

    def run(launch):
        memory = {start: launch.memory[start].copy() for _, start, _ in launch.pointers()}
        launches.append(dataclasses.replace(launch, memory=memory))
        launch.run()

    driver.run = run
    return launches


def launches_of(driver, game):
    """Steps from the middle of an episode, a bad action, then steps that end episodes."""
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
    # The optional outputs bring barriers of their own, which could hide a missing one.
    with games.make(game, size, device="cuda", autoreset="next_step") as env:
        list(games.tour(env))
    assert {launch.name for launch in launches} == {"gpz_step", "gpz_check", "gpz_sample"}
    return launches


@pytest.mark.parametrize("sanitizer", sanitizers.SANITIZERS)
@pytest.mark.parametrize("game", games.ALL)
@on_emulator
def test_the_sanitizers_find_nothing(driver, game, sanitizer):
    sanitizers.replay(launches_of(driver, game), sanitizer)


@pytest.mark.parametrize(
    ("game", "sound", "planted", "sanitizer", "report"),
    [
        ("toy_continuous", r"barrier\(\);(\s+if constexpr \(STAGING)", r"\1", "tsan", "data race"),
        (
            "toy_crews_apart",
            r"crew_barrier<\w+>\(\);(\s+together_ = true)|crew_barrier<\w+>\(\);  // Slower.*",
            r"\1",
            "tsan",
            "data race",
        ),
        (
            "cartpole_v1",
            r"args.num_envs - first\)",
            r"args.num_envs - first + 1)",
            "asan+ubsan",
            "overflow",
        ),
    ],
    ids=["missing barrier", "missing barriers of a crew", "tail overrun"],
)
@on_emulator
def test_a_bug_planted_in_the_engine_is_found(driver, game, sound, planted, sanitizer, report):
    launches = launches_of(driver, game)
    source, changes = re.subn(sound, planted, launches[0].source)
    assert changes
    with pytest.raises(KernelError, match=report):
        sanitizers.replay([dataclasses.replace(one, source=source) for one in launches], sanitizer)
