"""`compare` passes a faithful port, and finds and names each kind of difference."""

import re

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers import TimeLimit, TransformAction, TransformObservation
from mpe2 import simple_tag_v4 as tag
from pettingzoo.classic.tictactoe import tictactoe
from pettingzoo.utils.wrappers import BaseParallelWrapper

import gpu_pz
from gpu_pz.envs import simple_tag_v4 as our_tag
from gpu_pz.testing import compare
from gpu_pz.wrappers import AECEnv, ParallelEnv
from tests.toy_games import echo, nim, survivors
from tests.toy_games.tic_tac_toe import tic_tac_toe

OBSERVATION, REWARD, TERMINATED, TRUNCATED, INFO = range(5)


def balance(observation, agent):
    return int(observation[2] + 0.5 * observation[3] > 0)


def copy_cart(original, env):
    for name, value in zip(("x", "x_dot", "theta", "theta_dot"), original.state, strict=True):
        env.state[name][0] = value


def our_cart():
    return gymnasium.make("gpu_pz/CartPole-v1")


def their_cart():
    return gymnasium.make("CartPole-v1")


class Changed(gymnasium.Wrapper):
    """Changes one of the results of the third step, in episodes from one seed on."""

    def __init__(self, env, place, change, from_seed=0):
        super().__init__(env)
        self.place, self.change, self.from_seed = place, change, from_seed

    def reset(self, *, seed=None, options=None):
        self.steps_left = 3 if seed >= self.from_seed else -1
        return super().reset(seed=seed)

    def step(self, action):
        results = list(super().step(action))
        self.steps_left -= 1
        if self.steps_left == 0:
            results[self.place] = self.change(results[self.place])
        return tuple(results)


class Masked(gymnasium.Wrapper):
    """Has a mask in its info, as Taxi does, and keeps the actions that it gets."""

    def __init__(self, env, mask):
        super().__init__(env)
        self.info, self.actions = {"action_mask": mask}, set()

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], self.info

    def step(self, action):
        self.actions.add(int(action))
        return *super().step(action)[:4], self.info


def complaint(*envs, **arguments):
    with pytest.raises(AssertionError) as caught:
        compare(*envs, **arguments)
    return str(caught.value)


def test_cartpole_is_gymnasiums_and_the_summary_says_how_much_that_means():
    summary = compare("cartpole_v1", "CartPole-v1", episodes=10)
    assert 0 < summary.pop("largest_difference") < 1e-5
    assert 100 < summary.pop("steps") < 400
    names = "action_space observation observation_space reward terminated truncated"
    assert summary == {"episodes": 10, "ended": 10, "compared": names.split(), "skipped": []}


@pytest.mark.parametrize(("form", "steps"), [("parallel_env", 25), ("env", 4 * 25 + 4)])
def test_simple_tag_is_mpe2s_in_both_forms(form, steps):
    for port in ("simple_tag_v4", getattr(our_tag, form)()):
        summary = compare(port, getattr(tag, form)(), episodes=2)
        assert (summary["ended"], summary["steps"]) == (2, 2 * steps)
        assert {"agents", "observation", "reward", "state"} < set(summary["compared"])


def test_tic_tac_toe_is_pettingzoos():
    summary = compare(tic_tac_toe(), tictactoe.env(), episodes=150, tolerance=0)
    assert (summary["ended"], summary["skipped"]) == (150, [])
    assert {"agent_selection", "observation.action_mask"} < set(summary["compared"])


@pytest.mark.parametrize("adapter", [ParallelEnv, AECEnv])
@pytest.mark.parametrize("game", [survivors, echo])
def test_agents_may_leave_and_their_actions_may_differ(game, adapter):
    assert compare(game(), adapter(game()), episodes=3, tolerance=0)["ended"] == 3


@pytest.mark.parametrize(
    ("place", "change", "words"),
    [
        (OBSERVATION, lambda obs: obs + np.array([0, 0, 1e-3, 0]), r"observation\[2\] is "),
        (OBSERVATION, lambda obs: obs * np.nan, r"observation\[0\] is .* but nan in the original"),
        (OBSERVATION, lambda obs: obs[:3], r"the shape of observation is \(4,\) .* but \(3,\)"),
        (OBSERVATION, lambda obs: {"cart": obs}, "observation is array.* but {'cart'"),
        (OBSERVATION, lambda obs: None, "observation is array.* but None"),
        (REWARD, lambda reward: 2, "reward is 1.0 in the port, but 2 in the original"),
        (TERMINATED, lambda _: True, "terminated is False in the port, but True in the original"),
        (TRUNCATED, lambda _: True, "truncated is False in the port, but True in the original"),
    ],
)
def test_a_planted_difference_is_named_and_comes_again_as_it_says(place, change, words):
    original = Changed(their_cart(), place, change, from_seed=7)
    first, *rest = complaint("cartpole_v1", original, seed=5).splitlines()
    assert re.match(f"In episode 2, at step 3, for 'agent_0': {words}", first)
    assert re.fullmatch(r"The actions were \[[01], [01], [01]\]\.", rest[0])
    assert rest[1:] == ["To see it again, compare with seed=7 and episodes=1."]
    again = complaint("cartpole_v1", original, seed=7, episodes=1).splitlines()
    assert again == [first.replace("episode 2", "episode 0"), *rest]


def test_a_wrong_rule_in_the_port_is_found():
    port = our_cart()
    port.unwrapped.gravity = 9.81
    words = complaint(port, "CartPole-v1")
    assert "observation[3]" in words
    assert "rounding" not in words
    assert re.search("reward is -?2.0 in", complaint(tic_tac_toe(prize=2.0), tictactoe.env()))


@pytest.mark.parametrize("form", [tag.parallel_env, tag.env])
def test_a_wrong_time_limit_is_found(form):
    assert "truncated is False in the port" in complaint("simple_tag_v4", form(max_cycles=5))


def test_a_wrapper_is_part_of_the_original():
    short = TimeLimit(CartPoleEnv(), 5)
    assert "at step 5, for 'agent_0': truncated" in complaint("cartpole_v1", short)
    assert compare(gpu_pz.spec("cartpole_v1", max_episode_steps=5), short)["steps"] == 100
    summary = compare("cartpole_v1", short, ignore="truncated")
    assert (summary["steps"], summary["skipped"]) == (100, ["truncated"])


@pytest.mark.parametrize(
    ("name", "space", "words"),
    [
        ("action_space", spaces.Discrete(3), "action_space.n is 2 in the port, but 3"),
        ("action_space", spaces.Discrete(2, start=1), "action_space.start is 0"),
        ("action_space", spaces.MultiBinary(1), "type is 'Discrete' .* but 'MultiBinary'"),
        ("observation_space", spaces.Box(-1, 1, (5,)), r"shape is '\(4,\)'"),
        ("observation_space", spaces.Box(-4.8, 4.8, (4,)), r"low\[1\] is -inf"),
        ("observation_space", spaces.Text(3), "type is 'Box' .* but .Text"),
    ],
)
def test_a_wrong_space_is_found(name, space, words):
    original = their_cart()
    setattr(original, name, space)
    assert re.search(f"For 'agent_0': .*{words}", complaint("cartpole_v1", original))


def test_float64_and_the_largest_float_for_no_bound_are_no_difference():
    original = their_cart()
    high = np.nan_to_num(original.observation_space.high.astype(np.float64))
    wide = spaces.Box(-high, high, dtype=np.float64)
    original = TransformObservation(original, lambda obs: obs.astype(np.float64), wide)
    assert compare("cartpole_v1", original, episodes=2)["ended"] == 2


def nested(env, side=0, note="pole"):
    half = spaces.Box(-np.inf, np.inf, (2,))
    pole = spaces.Tuple([half, spaces.Discrete(10**7), spaces.MultiBinary(4), spaces.Text(4)])
    return TransformObservation(
        env,
        lambda obs: {"cart": obs[:2], "pole": (obs[2:], 10**6 + side, obs > 0, note)},
        spaces.Dict(cart=half, pole=pole),
    )


def test_nested_observations_are_compared_part_by_part_and_whole_numbers_exactly():
    port = nested(our_cart())
    assert "observation.pole.2" in compare(port, nested(their_cart()), episodes=2)["compared"]
    assert "observation.pole.1 is 1000000 in" in complaint(port, nested(their_cart(), side=1))
    other_note = nested(their_cart(), note="rod")
    assert "observation.pole.3 is 'pole' in the port, but 'rod'" in complaint(port, other_note)
    summary = compare(port, other_note, episodes=1, ignore=["observation.pole.3"])
    assert summary["skipped"] == ["observation.pole.3"]


def test_infos_are_compared_where_both_have_a_key():
    port = Changed(our_cart(), INFO, lambda _: {"lives": 3, "moves": [1, 2], "ours": 0})
    original = Changed(their_cart(), INFO, lambda _: {"lives": 2, "moves": [1, 2], "theirs": 0})
    assert "info.lives is 3 in the port, but 2" in complaint(port, original)
    summary = compare(port, original, episodes=1, ignore="info.lives")
    assert summary["skipped"] == ["info.lives", "info.ours", "info.theirs"]
    assert "info.moves" in summary["compared"]


def test_a_mask_in_the_info_is_obeyed_and_compared_even_if_infos_are_ignored():
    original = Masked(their_cart(), np.array([0, 1], np.int8))
    assert compare(Masked(our_cart(), [False, True]), original, episodes=2)["ended"] == 2
    assert original.actions == {1}
    wrong = complaint(Masked(our_cart(), [1, 1]), original, ignore="info")
    assert "action_mask[0] is 1 in the port, but 0 in the original: [1 1] against [0 1]" in wrong
    assert "action_mask is absent in the port" in complaint("cartpole_v1", original)


def test_what_an_advisory_mask_rules_out_is_played_too_unless_the_original_cannot():
    class Fining(ParallelEnv):
        def step(self, actions):
            masks, results = self._infos(True), super().step(actions)
            if not all(masks[agent]["action_mask"][actions[agent]] for agent in actions):
                self.object(results[1])
            return results

    game = nim("advisory")
    original = Fining(game)
    for objection, words in [(dict.clear, "reward is 0.0"), (next, "original raises TypeError")]:
        original.object = objection
        assert re.search(f"(?s){words}.*pass obey_masks=True", complaint(game, original))
        assert compare(game, original, obey_masks=True)["ended"] == 20


def test_dicts_in_another_order_differ_since_they_are_flattened_so():
    def halves(env, *names):
        space = spaces.Dict([(name, spaces.Box(-np.inf, np.inf, (2,))) for name in names])
        return TransformObservation(env, lambda obs: {"cart": obs[:2], "pole": obs[2:]}, space)

    both = halves(our_cart(), "pole", "cart"), halves(their_cart(), "cart", "pole")
    assert "order is 'pole, cart' in the port, but 'cart, pole'" in complaint(*both)
    assert compare(*both, episodes=1, ignore="observation_space.order")["ended"] == 1


def test_a_mask_in_parts_is_obeyed():
    class OnlyTheLastChoices(BaseParallelWrapper):
        def reset(self, seed=None, options=None):
            observations, infos = self.env.reset(seed=seed)
            for agent, info in infos.items():
                sizes = self.action_space(agent).nvec
                info["action_mask"] = tuple(np.eye(n, dtype=np.int8)[-1] for n in sizes)
            return observations, infos

    port, original = (OnlyTheLastChoices(ParallelEnv(echo())) for _ in range(2))
    compare(port, original, episodes=1, max_steps=1)
    assert port.unwrapped.batch.state["heard"].tolist() == [[[1, 2, 99], [3, 4, 0]]]


TABLE = spaces.MultiDiscrete([[2], [2]])


@pytest.mark.parametrize(
    ("space", "ours", "theirs", "played"),
    [
        (spaces.MultiBinary(3), [0, 1, 2], [1, 0, 0, 1, 1, 1], {(0, 1, 0), (0, 1, 1)}),
        (spaces.MultiBinary((1, 2)), [[1, 2]], [[1, 2]], {(1, 0), (1, 1)}),
        (TABLE, [0, 1, 1, 1], (([0, 1],), ([1, 1],)), {(1, 0), (1, 1)}),
        (spaces.Box(0, 1, (1,)), [0, 0], [0, 0], {(0,), (1,)}),
    ],
)
def test_either_form_of_mask_is_obeyed_and_a_box_needs_none(space, ours, theirs, played):
    heard = set()

    def cart(env, mask):
        def push(action):
            heard.add(tuple(np.rint(action).ravel().tolist()))
            return round(float(action.flat[-1]))

        return TransformAction(Masked(env, mask), push, space)

    compare(cart(our_cart(), ours), cart(their_cart(), theirs), episodes=2)
    assert heard == played


def test_other_agents_are_found():
    words = complaint("simple_tag_v4", tag.parallel_env(num_good=2))
    assert re.match("possible_agents is .*'agent_0'] in the port, but .*'agent_1'] in", words)


def test_an_agent_who_stays_too_long_is_found():
    class Dropping(BaseParallelWrapper):
        def step(self, actions):
            results = self.env.step(actions)
            self.env.agents = self.env.agents[1:]
            return results

    words = complaint("simple_tag_v4", Dropping(tag.parallel_env()))
    assert "at step 1: agents is 'adversary_0, adversary_1" in words


def test_a_wrong_global_state_is_found():
    original = tag.parallel_env()
    original.state = lambda: original.unwrapped.state() + 1
    assert "at the reset: state[0] is" in complaint("simple_tag_v4", original)


def test_a_wrong_turn_is_found():
    class Twice(tictactoe.raw_env):
        def step(self, action):
            super().step(action)
            self.agent_selection = "player_1"

    words = complaint(tic_tac_toe(), Twice())
    assert "at step 1: agent_selection is 'player_2' in the port, but 'player_1'" in words


def test_a_wrong_cumulative_reward_is_found():
    class Forgetful(tictactoe.raw_env):
        def _accumulate_rewards(self):
            pass

    assert "cumulative_reward is -1.0 in the port, but 0" in complaint(tic_tac_toe(), Forgetful())


def test_a_board_game_is_told_what_it_lacks():
    words = complaint(tic_tac_toe(board_game=False), tictactoe.env())
    assert "at the reset, for 'player_2': observation.action_mask[0] is 1" in words
    assert words.endswith("set board_game=True.")


def test_an_action_that_only_the_original_takes_is_a_difference():
    words = complaint(tic_tac_toe(), tictactoe.env(), policy=lambda *_: 4)
    assert "at step 2: the port refuses what the original takes" in words
    assert "The actions were [4, 4]." in words


def test_a_policy_leaves_a_turn_to_chance_with_none():
    seen = []
    summary = compare("cartpole_v1", "CartPole-v1", policy=lambda *both: seen.append(both))
    assert summary == compare("cartpole_v1", "CartPole-v1")
    assert len(seen) == summary["steps"]
    assert (seen[0][0].tolist(), seen[0][1]) == (their_cart().reset(seed=0)[0].tolist(), "agent_0")


def test_a_start_that_cannot_be_drawn_alike_is_copied():
    class OtherDraws(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed + 100)

    port, original = our_cart(), OtherDraws(their_cart())
    assert complaint(port, original).endswith("pass a sync function.")
    assert compare(port, original, sync=copy_cart)["ended"] == 20
    assert compare(port, "CartPole-v1")["ended"] == 20
    port.unwrapped.gravity = 9.81
    assert "observation[3]" in complaint(port, original, sync=copy_cart)


def test_drift_is_removed_by_copying_before_every_step_and_a_wrong_rule_still_shows():
    assert "This may be rounding" in complaint("cartpole_v1", "CartPole-v1", policy=balance)
    steady = {"policy": balance, "sync": copy_cart, "sync_every_step": True, "episodes": 1}
    summary = compare("cartpole_v1", "CartPole-v1", **steady)
    assert (summary["ended"], summary["steps"]) == (1, 500)
    port = our_cart()
    port.unwrapped.force_mag = 10.01
    assert "at step 1," in complaint(port, "CartPole-v1", **steady)


def test_an_original_that_never_ends_is_left_and_the_summary_says_so():
    endless = gpu_pz.spec("cartpole_v1", max_episode_steps=None)
    summary = compare(endless, CartPoleEnv(), policy=balance, episodes=2, max_steps=30)
    assert (summary["ended"], summary["steps"]) == (0, 60)


def test_a_copied_state_is_checked_before_the_rules_see_it():
    def spoil(original, env):
        env.state["board"][0, 0] = 9

    with pytest.raises(ValueError, match="board"):
        compare(tic_tac_toe(), tictactoe.env(), sync=spoil)


@pytest.mark.parametrize(
    ("envs", "error", "words"),
    [
        (lambda: (their_cart(), "cartpole_v1"), TypeError, "The port comes first"),
        (lambda: (gpu_pz.make("cartpole_v1"), "CartPole-v1"), TypeError, "of type Env"),
        (lambda: (our_tag.parallel_env(num_envs=2), tag.parallel_env()), TypeError, "one env of"),
        (lambda: (tic_tac_toe, tictactoe.env()), TypeError, "tic_tac_toe itself. Call it"),
        (lambda: ("simple_tag_v4", tag), TypeError, "the module mpe2.simple_tag_v4"),
        (lambda: ("simple_tag_v4", "simple_tag_v4"), TypeError, "Pass the PettingZoo env"),
        (lambda: ("cartpole_v1", gymnasium.make_vec("CartPole-v1")), TypeError, "VectorEnv"),
        (lambda: (our_tag.env(), tag.parallel_env()), TypeError, "AEC API, .* the parallel"),
        (lambda: ("simple_tag_v4", their_cart()), ValueError, "has 4 agents"),
        (lambda: (our_cart(),) * 2, ValueError, "one and the same"),
        (lambda: ("CartPole-v1", "cartpole_v1"), ValueError, "CartPole-v1"),
        (lambda: ("cartpole_v1", "CartPool-v1"), gymnasium.error.Error, "CartPool"),
    ],
)
def test_wrong_envs_are_refused(envs, error, words):
    with pytest.raises(error, match=words):
        compare(*envs())


@pytest.mark.parametrize(
    "arguments",
    [
        *({"episodes": 0}, {"max_steps": 0}, {"seed": -1}, {"tolerance": -1}, {"policy": 3}),
        *({"sync": True}, {"sync_every_step": True}, {"tolerance": np.nan}),
        {"obey_masks": "no"},
        *({"ignore": "rewards"}, {"ignore": ["agents"]}, {"ignore": [3]}, {"ignore": None}),
    ],
    ids=str,
)
def test_wrong_arguments_are_refused_by_name(arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        compare("cartpole_v1", "CartPole-v1", **arguments)
