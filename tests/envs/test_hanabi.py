import pickle

import numpy as np
import pytest
from pettingzoo.classic.hanabi import hanabi as original
from pettingzoo.test import api_test, seed_test

import gpu_pz
from gpu_pz._codegen.program import Variant
from gpu_pz._make import make_variant
from gpu_pz.envs import hanabi_v5
from tests.helpers import quick_only

pyspiel = pytest.importorskip("pyspiel", reason="OpenSpiel needs Python 3.11")

STANDARD = {"colors": 5, "ranks": 5, "players": 2, "hand_size": 5}
SMALL = {
    "colors": 2,
    "ranks": 5,
    "players": 2,
    "hand_size": 2,
    "max_information_tokens": 3,
    "max_life_tokens": 1,
}
GAMES = {
    "standard": STANDARD,
    "small": SMALL,
    "three seers": STANDARD
    | {"players": 3, "ranks": 4, "observation_type": "seer", "max_life_tokens": 30},
    "four minimal": {
        "colors": 4,
        "ranks": 3,
        "players": 4,
        "hand_size": 4,
        "observation_type": "minimal",
    },
    "five": STANDARD | {"players": 5, "hand_size": 4},
    "no deck or hints": {
        "colors": 2,
        "ranks": 2,
        "players": 2,
        "hand_size": 4,
        "max_information_tokens": 0,
    },
}


def peeking_move(state, index, mask, rng, slips):
    """Looks at its own cards, so that it finishes fireworks and runs the deck out."""
    legal = np.flatnonzero(mask)
    if rng.random() < slips:
        return rng.choice(legal)
    hand, fireworks = state["hands"][index, state["player"][index]], state["fireworks"][index]
    colors, ranks = np.divmod(hand, state["deck"].shape[1] // len(fireworks))
    playable = np.flatnonzero((hand >= 0) & (fireworks[colors] == ranks))
    if len(playable):
        return len(hand) + playable[0]
    useless = np.flatnonzero(mask[: len(hand)] & (fireworks[colors] > ranks))
    hints = legal[legal >= 2 * len(hand)]
    return useless[0] if len(useless) else rng.choice(hints) if len(hints) else legal[0]


class Referee:
    """OpenSpiel's game, dealt the cards that one of ours was."""

    def __init__(self, options, hands):
        self.game = pyspiel.load_game("hanabi", options).new_initial_state()
        for card in hands.ravel():
            self.game.apply_action(card)

    def move(self, action, hands):
        mover = self.game.current_player()
        self.game.apply_action(action)
        if self.game.is_chance_node():
            self.game.apply_action(hands[mover, -1])

    def check(self, ts, index):
        assert ts.terminated[index].tolist() == [self.game.is_terminal()] * ts.obs.shape[1]
        assert ts.reward[index].tolist() == self.game.rewards()
        for player, obs in enumerate(ts.obs[index]):
            assert ts.acting[index, player] == (player == self.game.current_player())
            if ts.acting[index, player]:
                legal = np.flatnonzero(ts.action_mask[index, player])
                assert legal.tolist() == self.game.legal_actions()
            assert obs.tolist() == self.game.observation_tensor(player)


def play_beside_open_spiel(options, device, num_envs):
    """Gives the last state."""
    env = gpu_pz.make(
        "hanabi_v5",
        num_envs,
        device=device,
        arrays="numpy",
        autoreset="disabled",
        truncate_long_games=False,
        **options,
    )
    rng, ts, state = np.random.default_rng(0), env.reset(seed=0), env.snapshot()
    referees = {i: Referee(options, state["hands"][i]) for i in range(num_envs)}
    while referees:
        actions = np.zeros(ts.acting.shape, int)
        for i, referee in list(referees.items()):
            referee.check(ts, i)
            if ts.done[i]:
                assert ts.episode_return[i].tolist() == referees.pop(i).game.returns()
            else:
                mask = ts.action_mask[i, state["player"][i]]
                actions[i] = peeking_move(state, i, mask, rng, slips=(0, 0, 0.1, 1)[i % 4])
        ts, state = env.step(actions), env.snapshot()
        env.restore(state)
        for i, referee in referees.items():
            referee.move(actions[i, 0], state["hands"][i])
    return state


@pytest.mark.parametrize(
    "name", quick_only({name: [name] for name in GAMES if name != "standard"}, "small")
)
def test_whole_games_equal_open_spiels(name, device):
    state = play_beside_open_spiel(GAMES[name], device, num_envs=12)
    assert (state["turns_left"] == 0).any()


def test_standard_games_equal_open_spiels_to_each_of_the_three_ends(device):
    state = play_beside_open_spiel(STANDARD, device, num_envs=40)
    assert (state["fireworks"].sum(axis=1) == 25).any()
    assert (state["turns_left"] == 0).any()
    assert (state["life_tokens"] == 0).any()


def assert_same(ours, theirs):
    assert isinstance(ours, dict) == isinstance(theirs, dict)
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for key in ours:
            assert_same(ours[key], theirs[key])
    else:
        np.testing.assert_array_equal(ours, theirs, strict=isinstance(theirs, np.ndarray))


def play_beside_pettingzoo(ours, theirs, seed, choose):
    """Gives what `last` said to the first player to learn that the game was over."""
    ours.reset(seed=seed)
    theirs.reset(seed=seed)
    ends = []
    for agent in theirs.agent_iter():
        assert (ours.agent_selection, ours.agents) == (agent, theirs.agents)
        for name in ("rewards", "terminations", "truncations", "infos"):
            assert_same(getattr(ours, name), getattr(theirs, name))
        for player in theirs.agents:
            assert_same(ours.observe(player), theirs.observe(player))
        assert ours.legal_moves == theirs.legal_moves
        observation, *outcome, _ = theirs.last()
        assert list(ours.last()[1:4]) == outcome
        over = any(outcome[1:])
        ends += [tuple(outcome)] * over
        action = None if over else choose(observation["action_mask"])
        ours.step(action)
        theirs.step(action)
    assert not ours.agents
    return ends[0]


@pytest.mark.parametrize(
    "name", ["standard", pytest.param("four minimal", marks=pytest.mark.thorough)]
)
def test_the_drop_in_plays_pettingzoos_game_for_the_same_seed(name):
    ours, theirs = hanabi_v5.env(**GAMES[name]), original.env(**GAMES[name])
    rng, flags = np.random.default_rng(0), set()
    for seed in range(12):

        def choose(mask, slips=(0, 0.1, 1)[seed % 3]):
            return peeking_move(ours.batch.state, 0, mask, rng, slips)

        flags.add(play_beside_pettingzoo(ours, theirs, seed, choose)[1:])
    assert (True, False) in flags


def test_a_long_game_is_truncated_where_pettingzoo_truncates_it():
    def stall(mask):
        return np.flatnonzero(mask[10:])[0] + 10 if mask[10:].any() else 0

    end = play_beside_pettingzoo(hanabi_v5.env(), original.env(), 0, stall)
    assert end == (0, False, True)


def test_an_illegal_move_in_the_drop_in_costs_one_point_and_ends_the_game():
    ours, theirs = hanabi_v5.env(), original.env()
    end = play_beside_pettingzoo(ours, theirs, 0, lambda mask: np.flatnonzero(mask == 0)[0])
    assert end == (-1, True, True)


def test_the_drop_in_has_pettingzoos_spaces_and_attributes():
    ours, theirs = hanabi_v5.raw_env(), original.raw_env()
    ours.reset()
    theirs.reset()
    for name in ("possible_agents", "observation_spaces", "action_spaces", "all_moves"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.observation_vector_dim == theirs.observation_vector_dim
    assert ours.metadata["is_parallelizable"] is False


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_drop_in_passes_pettingzoos_own_tests():
    api_test(hanabi_v5.env(), num_cycles=100)
    seed_test(hanabi_v5.env, num_cycles=20)


def test_a_pickled_drop_in_carries_on_with_the_same_cards():
    env = hanabi_v5.raw_env()
    env.reset(seed=3)
    twin = pickle.loads(pickle.dumps(env))
    for each in (env, twin):
        each.step(5)
    assert_same(env.observe("player_1"), twin.observe("player_1"))


def test_the_batch_refuses_an_illegal_move_and_ignores_waiting_players():
    env = gpu_pz.make("hanabi_v5", device="cpu")
    assert env.reset(seed=0).obs.dtype == np.uint8
    with pytest.raises(ValueError, match="player_0"):
        env.step([[0, 5]])
    assert env.step([[5, 999]]).acting.tolist() == [[False, True]]


def test_every_slot_is_dealt_each_card_as_often_as_the_deck_holds_it():
    env = gpu_pz.make("hanabi_v5", 20_000, device="cpu")
    env.reset(seed=0)
    shares = (env.state["hands"][..., None] == np.arange(25)).mean(axis=0)
    assert np.abs(shares - np.tile([3, 2, 2, 2, 1], 5) / 50).max() < 0.007


def test_a_random_start_player_is_any_player_and_moves_first(debug_build):
    env = gpu_pz.make("hanabi_v5", 5000, device="cpu", random_start_player=True, **GAMES["five"])
    assert env.reset(seed=0).acting.mean(axis=0) == pytest.approx([0.2] * 5, abs=0.02)
    one = hanabi_v5.env(random_start_player=True)
    starters = set()
    for seed in range(10):
        one.reset(seed=seed)
        assert one.last()[0]["action_mask"].any()
        starters.add(one.agent_selection)
    assert starters == {"player_0", "player_1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colors": 1}, "colors must be from 2 to 5"),
        ({"ranks": 6}, "ranks must be from 2 to 5"),
        ({"players": 4, "colors": 3}, "4 players need at least 4 colors"),
        ({"colors": 2, "ranks": 2}, "8 cards cannot fill 2 hands of 5"),
        ({"max_life_tokens": 0}, "max_life_tokens must be from 1"),
        ({"max_information_tokens": 10**9}, "max_information_tokens must be from 0 to 1,000"),
        ({"observation_type": "seers"}, "Did you mean 'seer'"),
    ],
)
def test_impossible_games_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gpu_pz.make("hanabi_v5", **options)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("deck_size", 7, "deck_size is not the sum"),
        ("fireworks", 5, "one whole deck"),
        ("turns_left", 1, "last round has begun"),
        ("hands", 25, "hands"),
    ],
)
def test_a_snapshot_that_is_no_game_is_refused(field, value, message):
    env = gpu_pz.make("hanabi_v5", 3, device="cpu")
    env.reset(seed=0)
    snapshot = env.snapshot()
    snapshot[field][2] = value
    with pytest.raises(ValueError, match=message):
        env.restore(snapshot)


def test_no_state_within_the_fields_bounds_indexes_outside_an_array():
    env = make_variant(Variant(debug=True), "hanabi_v5", 500, device="cpu", **SMALL)
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(10):
        for name, field in env._spec.state.items():
            high = 1 if field.high is None else field.high
            env.state[name] = rng.integers(field.low or 0, high + 1, env.state[name].shape)
        assert env.step(env.sample_actions()).obs.max() == 1


def test_the_picture_shows_a_move():
    env = gpu_pz.make("hanabi_v5", device="cpu")
    env.reset(seed=0)
    before = env.render()
    env.step([[5, 0]])
    assert (before != env.render()).any()
