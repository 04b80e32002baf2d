"""The CPU's own build, thread pool included, is free of overruns and undefined behaviour."""

import os
import subprocess
from unittest import mock

import numpy as np
import pytest

from gpu_pz._backends import compiler, cpu
from tests.cuda.tools import build, games
from tests.cuda.tools.sanitizers import SANITIZERS
from tests.helpers import finish, start_python

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.skipif(bool(build.missing()), reason="The sanitisers need g++ on Linux"),
]


def exercise(game, sound="", planted=""):
    """Runs in a process with the sanitisers loaded, so NumPy's arrays are guarded too."""
    del os.environ["LD_PRELOAD"]  # The compiler need not run under them.
    # Unoptimised, the build is quicker and no undefined operation is folded away.
    flags = [*compiler._flags(), *SANITIZERS["asan+ubsan"], "-O0"]

    def load(source, quick=False):
        return compiler.load_library(source.replace(sound, planted), quick)

    with (
        mock.patch.object(compiler, "_flags", return_value=flags),
        mock.patch.object(cpu, "load_library", load),
    ):
        # Two whole tiles and a part of one.
        size = 2 * games.program(game).tiling.cpu_lanes + 1
        for autoreset, threads in [("same_step", 3), ("next_step", 1), ("disabled", 2)]:
            settings = {"autoreset": autoreset, "num_threads": threads, "device": "cpu"}
            env = games.make(game, size, final_obs=True, global_state=True, **settings)
            env.reset(seed=3)
            with pytest.raises(ValueError, match="Bad action"):
                env.step(np.full(env.sample_actions().shape, np.nan))
            out = games.off_alignment(env)
            for _ in range(40):
                env.step(env.sample_actions(), out)
            list(games.tour(env, steps=5))
    print("finished")


def sanitized(*arguments):
    runtimes = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libubsan.so")
    ]
    code = f"from tests.engine.test_sanitized_cpu import exercise; exercise(*{arguments!r})"
    return finish(
        start_python(
            code,
            CXX="g++",
            GPU_PZ_DEBUG=0,
            LD_PRELOAD=" ".join(runtimes),
            ASAN_OPTIONS="detect_leaks=0",
        )
    )


@pytest.mark.parametrize("game", games.ALL)
def test_the_sanitizers_find_nothing(game):
    assert sanitized(game).endswith("finished\n")


@pytest.mark.parametrize(
    ("sound", "planted", "report"),
    [
        ("args.num_envs - first)", "args.num_envs - first + 1)", "heap-buffer-overflow"),
        ("count * share / threads", "(count << 62) * share / threads", "runtime error"),
    ],
    ids=["tail overrun", "overflow in the pool"],
)
def test_a_planted_bug_is_found(sound, planted, report):
    with pytest.raises(AssertionError, match=report):
        sanitized("cartpole_v1", sound, planted)
