"""Which device an env takes, and that it touches no other."""

import contextlib
import json
import pickle
from unittest import mock

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

import gpu_pz
from gpu_pz._cli import app
from tests.cuda.tools import games
from tests.cuda.tools.stub_envs import GAME, started, torch_on
from tests.cuda.tools.worker import on_emulator, on_stub_driver

LARGE_WORLD = {"num_taggers": 5, "num_runners": 95, "use_full_observation": False}


def with_driver():
    return mock.patch("gpu_pz._backends.devices._driver_is_installed", return_value=True)


@contextlib.contextmanager
def cards(driver, *capabilities):
    with with_driver(), mock.patch.object(driver, "capabilities", capabilities):
        yield


def chosen(game, num_envs, **settings):
    """The device that `make` picks, with nothing compiled."""
    stop = mock.patch("gpu_pz._make.Env", side_effect=InterruptedError)
    with with_driver(), stop as env, pytest.raises(InterruptedError):
        gpu_pz.make(game, num_envs, **settings)
    return env.call_args.args[1].device


@pytest.mark.parametrize("arrays", ["cupy", "numpy"])
@pytest.mark.parametrize("has_context", [False, True])
@on_stub_driver
def test_cuda_1_touches_no_other_device_and_leaves_the_current_one_alone(
    driver, has_context, arrays
):
    import cupy

    driver.leave_context()
    with cupy.cuda.Stream() if has_context else contextlib.nullcontext():
        context = driver.ctxGetCurrent()
        driver.forget()
        games.assert_tour_matches_the_cpu(GAME, 33, "cuda:1", arrays)
        env = games.make(GAME, 33, device="cuda:1", arrays=arrays)
        env.reset(seed=range(33), options={"low": -0.01})
        env.restore(env.snapshot())
        with pytest.raises(ValueError, match="Bad action"):
            env.rollout(np.full((2, 33, 1), 7))
        pickle.loads(pickle.dumps(env)).step(np.zeros((33, 1), int))
        del env
        # Where there is a context already, a dropped env asks it whether it is capturing.
        assert driver.touched == ({0, 1} if has_context else {1})
        assert (driver.device, driver.ctxGetCurrent()) == (0, context)
    assert {(launch.device, launch.stream) for launch in driver.launches} == {(1, 0)}


@on_stub_driver
def test_the_current_device_survives_cupys_own_choice_of_one(driver):
    env, actions, _ = started(driver, device="cuda:1")
    driver.leave_context()
    with gpu_pz.on_device(env.device):
        actions.get()
    assert driver.device == 0
    for wrong, message in [("cpu", 'takes "cuda:N"'), ("cuda:2", "no cuda:2")]:
        with pytest.raises(ValueError, match=message):
            gpu_pz.on_device(wrong)


@on_stub_driver
def test_an_adapter_on_cuda_1_touches_no_other_device(driver):
    driver.leave_context()
    envs = gymnasium.make_vec("gpu_pz:gpu_pz/CartPole-v1", num_envs=33, device="cuda:1")
    envs.reset(seed=0)
    envs.step(np.zeros(33, int))
    assert driver.touched == {1}


@on_stub_driver
def test_plain_cuda_means_the_current_device(driver):
    import cupy

    with cupy.cuda.Device(1):
        env, actions, _ = started(driver)
        with torch_on(driver, cupy.cuda.Stream.null):
            assert chosen(GAME, 1, device="cuda", arrays="torch") == "cuda:0"
    assert env.device == "cuda:1"
    assert env.step(actions).obs.device.id == 1


@on_stub_driver
def test_arrays_on_another_gpu_are_refused(driver):
    env, actions, _ = started(driver, device="cuda:1")
    _, foreign_actions, foreign_out = started(driver, device="cuda:0")
    with pytest.raises(ValueError, match="on cuda:0, but the env is on cuda:1"):
        env.step(foreign_actions)
    with pytest.raises(TypeError, match="must be a cupy array on cuda:1"):
        env.step(actions, foreign_out)
    with pytest.raises(ValueError, match="no cuda:2"):
        gpu_pz.make(GAME, device="cuda:2")
    assert not driver.launches


@on_stub_driver
def test_check_verifies_the_hashes_on_each_gpu(driver):
    report = json.loads(CliRunner().invoke(app, ["check", GAME, "--json"]).stdout)
    assert report["hashes"] == {name: {GAME: "matches"} for name in ("cpu", "cuda:0", "cuda:1")}


@pytest.mark.parametrize(
    ("card", "advice"),
    [(70, "install gpu_pz's `cuda12`"), (37, "too old for any CUDA"), (103, "a newer NVRTC")],
)
@on_stub_driver
def test_a_card_that_nvrtc_cannot_compile_for_gets_advice(driver, card, advice):
    known = mock.patch("gpu_pz._backends.nvrtc.architectures", return_value=(75, 90, 100, 120))
    message = f"cannot compile for cuda:0, which is sm_{card}.*{advice}"
    with known, cards(driver, card, 121):
        with pytest.warns(UserWarning, match=f"is using the CPU: .*{message}"):
            assert chosen(GAME, 1) == "cpu"
        with pytest.raises(RuntimeError, match=message):
            gpu_pz.make(GAME, device="cuda")
        assert chosen(GAME, 1, device="cuda:1") == "cuda:1"


@on_stub_driver
def test_an_old_cupy_is_named(driver):
    with (
        mock.patch("cupy.__version__", "13.6.0"),
        pytest.raises(RuntimeError, match=r"CuPy 13\.6\.0 is too old: gpu_pz needs 14\.0"),
    ):
        gpu_pz.make(GAME, device="cuda")


@on_stub_driver
def test_raw_arguments_are_the_one_element_array_that_every_cupy_takes(driver):
    env, actions, out = started(driver)
    (struct,) = env.kernel.pack(actions, out)
    assert (type(struct), struct.size, struct.dtype.names) == (np.ndarray, 1, None)


@on_stub_driver
def test_auto_takes_the_gpu_for_numpy_results_only_in_large_worlds(driver):
    for game in gpu_pz.list_envs():
        assert chosen(game, 65_536, arrays="numpy") == "cpu"
    with with_driver():
        assert gpu_pz.resolve_device(arrays="numpy") == "cpu"
    assert not driver.calls  # So CUDA is not started, and the process can still fork.
    assert chosen(GAME, 1) == chosen(GAME, 1, device="cuda", arrays="numpy") == "cuda:0"
    tag = "tag_continuous_v0"
    assert chosen(tag, 100, arrays="numpy", **LARGE_WORLD) == "cuda:0"
    assert chosen(tag, 99, arrays="numpy", **LARGE_WORLD) == "cpu"
    for change in ({"num_runners": 94}, {"use_full_observation": True}):
        assert chosen(tag, 1000, arrays="numpy", **LARGE_WORLD | change) == "cpu"


@on_stub_driver
def test_auto_takes_the_gpu_for_numpy_results_where_there_is_no_compiler(driver):
    with mock.patch.dict("os.environ", CXX="no-such-compiler"):
        assert chosen(GAME, 1, arrays="numpy") == "cuda:0"


@on_emulator
def test_adapters_that_give_numpy_leave_a_small_game_on_the_cpu(driver):
    import cupy

    from gpu_pz.wrappers import BatchedParallelEnv
    from gpu_pz.wrappers.sb3 import SB3VecEnv

    with with_driver(), torch_on(driver, cupy.cuda.Stream.null):
        adapters = [
            gymnasium.make_vec("gpu_pz:gpu_pz/CartPole-v1", num_envs=4096),
            BatchedParallelEnv(GAME, 4096),
            SB3VecEnv(GAME, 1023),
        ]
        assert {adapter.batch.device for adapter in adapters} == {"cpu"}
        assert SB3VecEnv(GAME, 1024).batch.device == "cuda:0"


@on_stub_driver
def test_a_policy_answers_cupy_observations_with_cupy_actions(driver):
    from gpu_pz.train import Trainer

    policy = Trainer(GAME, device="cpu", num_envs=4).policy
    env, _, out = started(driver, device="cuda:1")
    agent, seen, only_right = env.agents[0], out.obs[0, 0], games.upload(env, [False, True])
    action = policy.act(agent, seen, greedy=True)
    assert (type(action), action.device, action.shape) == (type(seen), seen.device, ())
    assert action.get() == policy.act(agent, seen.get(), greedy=True)
    assert policy.act(agent, seen, only_right).get() == 1
