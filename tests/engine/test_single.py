"""One env that draws from a NumPy generator."""

import copy
import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpu_pz
from tests.helpers import make


@pytest.mark.parametrize("seed", [0, np.int8(7), 2**63, 2**80])
def test_a_seed_gives_the_originals_episodes_and_leaves_its_generator(seed):
    env, original = gpu_pz.make_single("cartpole_v1"), gymnasium.make("CartPole-v1")
    assert_allclose(env.reset(seed=seed).obs[0, 0], original.reset(seed=int(seed))[0], atol=1e-7)
    env.observe()
    assert_allclose(env.reset().obs[0, 0], original.reset()[0], atol=1e-7)
    assert env.generator.bit_generator.state == original.np_random.bit_generator.state


def test_the_default_seed_yields_to_an_assigned_generator():
    spec = dataclasses.replace(gpu_pz.spec("cartpole_v1"), default_seed=5)
    env, seeded = gpu_pz.make_single(spec), gpu_pz.make_single(spec)
    assert_array_equal(gpu_pz.make_single(spec).reset().obs, seeded.reset(seed=5).obs)
    env.generator = own = np.random.default_rng(6)
    assert_array_equal(env.reset().obs, seeded.reset(seed=[6]).obs)
    assert env.generator is own


def test_a_reset_that_is_refused_or_masked_out_keeps_the_generator():
    env = gpu_pz.make_single("cartpole_v1")
    env.reset(seed=0)
    before = env.generator
    with pytest.raises(ValueError, match="reset option"):
        env.reset(seed=1, options={"nothing": 1})
    env.reset(seed=1, mask=[False])
    env.reset(seed=[None])
    assert env.generator is before


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda held: pickle.loads(pickle.dumps(held))])
def test_a_copy_draws_from_the_copy_of_its_generator(clone):
    env = gpu_pz.make_single("cartpole_v1")
    env.reset(seed=0)
    twin, generator = clone((env, env.generator))
    assert twin.generator is generator is not env.generator
    assert_array_equal(twin.reset().obs, env.reset().obs)


def test_what_cannot_take_effect_is_refused():
    with pytest.raises(TypeError, match="takes no num_envs"):
        gpu_pz.make_single("cartpole_v1", num_envs=2)
    with pytest.raises(TypeError, match=r"must be a numpy\.random\.Generator"):
        gpu_pz.make_single("cartpole_v1").generator = np.random.RandomState(0)
    batch = make("cartpole_v1")
    assert batch.generator is None
    with pytest.raises(ValueError, match="make_single"):
        batch.generator = np.random.default_rng()
