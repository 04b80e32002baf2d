"""Overcooked-AI's own objects, states, actions and agents, used with this Overcooked."""

import json
import pickle
import re
import sys

import gymnasium
import numpy as np
import pytest

import gpu_pz
from gpu_pz.envs import overcooked_v0
from gpu_pz.envs.overcooked_v0 import get_state, set_state
from gpu_pz.wrappers import GpuVectorEnv
from tests.helpers import ROOT, assert_same, make, play
from tests.originals.overcooked import (
    STAY,
    Action,
    Original,
    OvercookedEnv,
    OvercookedState,
    ScriptedChefs,
    greedy_chefs,
    gridworld,
    keep_planners_in,
)

pytestmark = pytest.mark.usefixtures("debug_build")

PAIR = ["cramped_room", "forced_coordination"]
SHAPING = {"PLACEMENT_IN_POT_REW": 1, "DISH_PICKUP_REWARD": 2, "SOUP_PICKUP_REWARD": np.int64(7)}


def started(num_envs=1, **arguments):
    env = make("overcooked_v0", num_envs, **arguments)
    env.reset(seed=0)
    return env


def canonical(state):
    """Without the order in which objects were put down and ingredients put in."""
    state = json.loads(json.dumps(state))
    state["objects"].sort(key=lambda thing: thing["position"])
    for thing in (*state["objects"], *(player["held_object"] for player in state["players"])):
        (thing or {}).get("_ingredients", []).sort(key=str)
    return state


def test_greedy_human_models_play_here_as_they_do_in_overcooked_env(tmp_path, monkeypatch):
    keep_planners_in(tmp_path, monkeypatch)
    mdp = gridworld("five_by_five", rew_shaping_params=SHAPING)
    theirs, chefs, score = OvercookedEnv.from_mdp(mdp, horizon=400), greedy_chefs(mdp), 0
    env = overcooked_v0.parallel_env(layout="five_by_five", rew_shaping_params=SHAPING)
    env.reset()
    np.random.seed(0)  # noqa: NPY002
    while env.agents:
        state = OvercookedState.from_dict(get_state(env))
        assert state == theirs.state
        actions = [chef.action(state)[0] for chef in chefs]
        obs, rewards, _, cut, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        state, reward, done, info = theirs.step(actions)
        np.testing.assert_array_equal([*obs.values()], theirs.lossless_state_encoding_mdp(state))
        assert (rewards["agent_0"], cut["agent_0"]) == (reward, done)
        for kind in "shaped", "sparse":
            assert [own[f"{kind}_reward"] for own in infos.values()] == info[f"{kind}_r_by_agent"]
        score += reward
    assert score >= 100


def test_the_manuals_scripted_agents_serve_soup(tmp_path, monkeypatch):
    keep_planners_in(tmp_path, monkeypatch)
    page = (ROOT / "docs/environments/overcooked.md").read_text()
    (example,), names = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE), {}
    np.random.seed(0)  # noqa: NPY002
    exec(example, names)
    assert names["score"] >= 100


@pytest.mark.parametrize("name", ["tutorial_1", "multiplayer_schelling"])
def test_a_state_goes_both_ways_at_every_step_of_a_game(name):
    game = Original(name, counter_goals="all")
    chefs = ScriptedChefs(game, seed=0)
    env = started(2, layout=game.mdp, observation="features", counter_goals="all")
    counters, seen = game.mdp.get_counter_locations(), set()

    def put_down(state):
        return [thing["position"] for thing in state["objects"] if thing["position"] in counters]

    for _ in range(150):
        actions = chefs.act()
        game.step(actions)
        stepped = env.step([actions] * 2).obs[0]
        theirs = game.state.to_dict()
        np.testing.assert_array_equal(set_state(env, theirs, 1).obs[1], stepped)
        for ours in get_state(env, [0, 1]):
            assert canonical(ours) == canonical(theirs)
            assert put_down(ours) == put_down(theirs)
        seen |= {key for thing in theirs["objects"] for key in thing if thing[key] is True}
    assert seen == {"is_idle", "is_cooking", "is_ready"}


def test_the_originals_random_starts_can_be_set_in_a_whole_batch():
    game, env = Original("cramped_room"), started(16)
    np.random.seed(0)  # noqa: NPY002
    draw = game.mdp.get_random_start_state_fn(random_start_pos=True, rnd_obj_prob_thresh=0.7)
    states = [draw() for _ in range(16)]
    for index, state in enumerate(states):
        state.timestep = 384 + index
    for obs, game.state in zip(set_state(env, states, range(16)).obs, states, strict=True):
        np.testing.assert_array_equal(obs, game.lossless())
    assert env.step([[STAY, STAY]] * 16).done.tolist() == [False] * 15 + [True]


def test_an_index_may_be_a_tensor():
    env = gpu_pz.make("overcooked_v0", 3, device="cpu", arrays="torch")
    env.reset()
    states = get_state(env, env.xp.tensor([0, 2]))
    states[1]["timestep"] = 7
    set_state(env, states[1], env.xp.tensor(1))
    assert [state["timestep"] for state in get_state(env, range(3))] == [0, 7, 0]


def test_states_follow_the_drawn_layout():
    env = started(8, layout=PAIR, random_layout=True)
    starts = [Original(name).state.to_dict() for name in PAIR]
    drawn = env.state["layout"].tolist()
    assert drawn != [0, 1] * 4
    assert get_state(env, range(8)) == [starts[layout] for layout in drawn]
    starts[0]["players"][0]["position"] = (2, 2)
    with pytest.raises(ValueError, match="which is not floor"):
        set_state(env, starts[0], drawn.index(1))
    env.state["layout"][drawn.index(1)] = 0
    set_state(env, starts[0], drawn.index(1))
    assert get_state(env, drawn.index(1)) == starts[0]


def holding_a_dish():
    state = Original("cramped_room").state.to_dict()
    state["players"][0]["held_object"] = {"name": "dish", "position": (1, 2)}
    return state


def test_an_adapter_shows_a_state_that_was_set():
    aec, vector = overcooked_v0.env(), GpuVectorEnv("overcooked_v0", 1, device="cpu")
    for env in aec, vector:
        env.reset(seed=0)
        set_state(env, holding_a_dish())
        assert get_state(env) == holding_a_dish()
    assert aec.last()[0][1, 2, 22] == aec.state().reshape(2, 5, 4, 26)[1, 1, 2, 22] == 1


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"all_orders": []}, "env 1: its all_orders are not those of the layout"),
        ({"bonus_orders": [{"ingredients": ["onion"] * 3}]}, "its bonus_orders are not"),
        ({"timestep": -1}, "its timestep must be a number from 0"),
        ({"players": []}, "the state has 0 players"),
        ({"objects": [{"name": "dish", "position": (0, 0)}]}, "(0, 0), which no chef can reach"),
        ({"order_list": None}, "Unknown key in the state: 'order_list'"),
    ],
)
def test_a_state_that_cannot_be_is_refused_and_nothing_changes(changes, complaint):
    env = started(2)
    before = get_state(env, [0, 1])
    with pytest.raises(ValueError, match=re.escape(complaint)):
        set_state(env, [holding_a_dish(), holding_a_dish() | changes], [0, 1])
    assert get_state(env, [0, 1]) == before


def test_the_wrong_env_or_index_is_refused():
    env = started(horizon=1, autoreset="disabled")
    with pytest.raises(ValueError, match="index must be from 0 to 0"):
        get_state(env, 1)
    with pytest.raises(ValueError, match="state must be a list of as many"):
        set_state(env, holding_a_dish(), [0])
    with pytest.raises(TypeError, match="must be gpu_pz's overcooked_v0"):
        get_state(make("cartpole_v1"))
    play(env, 1)
    with pytest.raises(RuntimeError, match=r"call reset\(\) before set_state"):
        set_state(env, holding_a_dish())


@pytest.mark.parametrize("form", [lambda action: action, json.dumps, np.array])
def test_one_env_takes_the_originals_spelling_of_each_action(form):
    def spelt(action):
        written = form(Action.INDEX_TO_ACTION[action])
        return json.loads(written) if form is json.dumps else written

    numbered, parallel, aec = started(), overcooked_v0.parallel_env(), overcooked_v0.env()
    parallel.reset()
    aec.reset()
    for step, (first, second) in enumerate(np.random.default_rng(0).integers(6, size=(80, 2))):
        actions = [spelt(first), spelt(second) if step % 3 else second]
        numbered.step([[first, second]])
        parallel.step(dict(zip(parallel.agents, actions, strict=True)))
        for action in actions:
            aec.step(action)
        assert get_state(parallel) == get_state(aec) == get_state(numbered)


def test_a_lone_chef_behind_gymnasium_takes_them_too():
    env = gymnasium.make("gpu_pz/Overcooked-v0", layout="cramped_room_single")
    env.reset(seed=0)
    for action in (0, 1), "interact":
        env.step(action)
    assert get_state(env)["players"][0]["held_object"]["name"] == "dish"


@pytest.mark.parametrize("action", ["north", "3", (1, 1), (0, -1, 0)])
def test_another_spelling_is_refused_with_the_known_ones(action):
    env = overcooked_v0.parallel_env()
    env.reset()
    with pytest.raises(ValueError, match=r"'agent_1' must be a number or one of \(0, -1\), "):
        env.step({"agent_0": 0, "agent_1": action})


@pytest.mark.parametrize("layout", ["bottleneck", gridworld("bottleneck")], ids=["name", "object"])
def test_what_is_stored_opens_without_the_original(layout, tmp_path, monkeypatch):
    from gpu_pz.train import Policy, Trainer

    options = {"layout": layout, "rew_shaping_params": SHAPING, "observation": "features"}
    env, adapter = started(2, **options), overcooked_v0.parallel_env(**options)
    trainer = Trainer("overcooked_v0", options=options, num_envs=4, device="cpu")
    env.save(tmp_path / "run.npz")
    trainer.save(tmp_path / "checkpoint.pt")
    stored = pickle.dumps((env, adapter, trainer))
    assert b"overcooked_ai_py" not in stored

    monkeypatch.setitem(sys.modules, "overcooked_ai_py", None)
    copy, adapter, _ = pickle.loads(stored)
    trained_on = Policy.load(tmp_path / "checkpoint.pt").make_env(2, device="cpu")
    trained_on.reset(seed=0)
    adapter.reset()
    assert get_state(trained_on) == get_state(adapter) == get_state(env)
    expected = play(env, 50)[-1]
    for other in copy, gpu_pz.load(tmp_path / "run.npz", "cpu"):
        assert_same(play(other, 50)[-1], expected)
