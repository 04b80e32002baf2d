"""`gpu-pz play`, with real pygame events in SDL's dummy driver, on a clock that the test turns."""

import dataclasses
import sys
from types import SimpleNamespace

import numpy as np
import pygame
import pytest

import gpu_pz
from gpu_pz._cli import main
from gpu_pz._cli.playing import loop
from gpu_pz._cli.playing.keys import bare, bindings_of
from gpu_pz._cli.playing.match import Match
from gpu_pz._cli.playing.window import Window
from gpu_pz._registry import BUILT_IN, _factories
from tests import toy_games
from tests.helpers import make, quick_only

NORTH, SOUTH, EAST, WEST, STAY, INTERACT = range(6)


def hold(key, seconds):
    """Events, each with the seconds that pass after it."""
    mod = pygame.KMOD_LSHIFT if key.startswith("shift+") else 0
    return [(pygame.KEYDOWN, bare(key), mod, seconds), (pygame.KEYUP, bare(key), 0, 0)]


def wait(seconds):
    return [(pygame.USEREVENT, "a", 0, seconds)]


def taps(keys, seconds):
    return [event for key in keys.split() for event in hold(key, 0) + wait(seconds)]


@pytest.fixture
def play(monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    step, show = gpu_pz.Env.step, Window.show

    def run(arguments, events=()):
        seen = SimpleNamespace(actions=[], panels=[], now=0, until=0)
        script = [*events, (pygame.QUIT, "a", 0, 0)]

        def sleep(_):
            seen.now += 1 / 64
            while script and seen.now >= seen.until:
                kind, key, mod, seconds = script.pop(0)
                pygame.event.post(pygame.event.Event(kind, key=pygame.key.key_code(key), mod=mod))
                seen.until = seen.now + seconds

        def recorded_step(env, actions):
            seen.actions.append(actions[0].tolist())
            return step(env, actions)

        def recorded_show(window, frame, panel):
            show(window, frame, panel)
            seen.panels.append(panel)
            seen.frame, seen.screen = frame, pygame.surfarray.array3d(pygame.display.get_surface())

        with monkeypatch.context() as patch:
            patch.setattr(loop, "sleep", sleep)
            patch.setattr(loop, "monotonic", lambda: seen.now)
            patch.setattr(gpu_pz.Env, "step", recorded_step)
            patch.setattr(Window, "show", recorded_show)
            patch.setattr(sys, "argv", ["gpu-pz", "play", *arguments.split()])
            with pytest.raises(SystemExit) as stop:
                main()
        seen.code, (seen.out, seen.error) = stop.value.code, capsys.readouterr()
        assert not pygame.display.get_init()
        return seen

    return run


@pytest.fixture
def own_game(monkeypatch):
    def register(spec, **changes):
        changes = {"draw": lambda _: np.zeros((8, 8, 3), np.uint8), **changes}
        monkeypatch.setitem(_factories, "own", lambda: dataclasses.replace(spec, **changes))

    return register


@pytest.mark.thorough
@pytest.mark.parametrize(("seat", "column"), [("first_0", 141), ("second_0", 17)])
def test_keys_move_the_seats_own_paddle_in_pong(play, seat, column):
    def top_of_paddle(key):
        field = play(f"pong_v3 --seat {seat}", hold(key, 0.15) + wait(0.5)).frame[34:194]
        return np.flatnonzero((field[:, column] != field[80, 0]).any(1))[0]

    assert top_of_paddle("right") < top_of_paddle("space") < top_of_paddle("left")


def test_a_soup_cooked_by_keyboard_is_scored(play, own_game, debug_build):
    layout = '{"grid": ["XPXXX", "O1SXX", "XDX2X", "XXXXX"], "cook_time": 1}'
    own_game(gpu_pz.spec("overcooked_v0", layout=layout, horizon=14, reward_shaping=1))
    recipe = "left space up space space down space up space right space"
    seen = play("own --fps 4", wait(2) + taps(recipe, 0.25) + wait(3) + taps("return", 1))
    assert seen.out == "Episode 1: sparse_return 20 in 14 steps\n"
    assert seen.panels[0].notes[0] == "Play a key to begin"
    assert seen.panels[-2].score == "sparse_return 20"
    assert seen.panels[-1][:2] == ("agent_0, episode 2, step 0", "sparse_return 0")
    assert seen.code == 0


def test_real_time_keeps_quick_taps_repeats_the_newest_held_key_and_idles(play):
    left_down, left_up = hold("left", 0.5)
    events = (
        taps("up down", 0) + wait(0.75) + [left_down, *hold("right", 0.5), *wait(0.25), left_up]
    )
    seen = play("overcooked_v0 --seat agent_1 --fps 4", wait(0.3) + events + wait(0.4))
    mine = [actions[1] for actions in seen.actions]
    assert mine == [NORTH, SOUTH, STAY, STAY, WEST, WEST, EAST, EAST, WEST, STAY]
    assert len({actions[0] for actions in seen.actions}) > 2
    width = seen.frame.shape[1]
    np.testing.assert_array_equal(seen.screen[:width].swapaxes(0, 1), seen.frame)
    assert len(np.unique(seen.screen[width:].reshape(-1, 3), axis=0)) > 10


def test_a_switch_acts_once_however_long_it_is_held(play, own_game):
    own_game(dataclasses.replace(gpu_pz.spec("cartpole_v1"), keys={"": 0, "tap up: push": 1}))
    seen = play("own --fps 4", wait(0.3) + hold("up", 0.6) + hold("up", 0.6))
    assert seen.actions[:5] == [[1], [0], [0], [1], [0]]
    assert "up" in [row.key for row in seen.panels[0].keys]


def test_a_game_that_waits_takes_a_press_as_one_move_and_repeats_a_long_one(play, own_game):
    own_game(gpu_pz.spec("cartpole_v1"))
    seen = play("own", wait(1) + hold("left", 0.2) + wait(1) + hold("right", 2) + taps("escape", 9))
    assert seen.actions == [[0]] + [[1]] * (steps := len(seen.actions) - 1)
    assert seen.out == f"Episode 1: return {steps + 1} in {steps + 1} steps\n"
    assert seen.now < 5


def test_illegal_moves_and_keys_out_of_turn_do_nothing(play):
    # Nobody may discard while every hint is left.
    events = taps("q", 1) + hold("1", 0.1) + taps("2 3", 0.1) + wait(3)
    seen = play("hanabi_v5", events)
    assert len(seen.actions) == 2
    assert seen.actions[0][0] == 5
    rows = {row.key: row.available for row in seen.panels[0].keys}
    assert (rows["q"], rows["1"]) == (False, True)
    prompts = [panel.notes[0] for panel in seen.panels]
    assert prompts == [
        "Your move",
        "Not now: discard card 1",
        "The others are playing",
        "Your move",
    ]
    meaning = seen.panels[0].keys[seen.actions[1][1]].meaning
    assert seen.panels[-1].notes[1] == f"player_1: {meaning}"


def test_a_modifier_chooses_another_key_where_there_is_one(play, own_game):
    own_game(gpu_pz.spec("overcooked_v0"), keys={"a": 0, "shift+a": 1, "agent": {"b: jump": 2}})
    seen = play("own", taps("shift+a a c shift+b", 0.5))
    assert [actions[0] for actions in seen.actions] == [1, 0, 2]
    assert [row.meaning for row in seen.panels[0].keys] == ["action 0", "action 1", "jump", "quit"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"keys": None}, "cannot be played as agent_0: its Spec has no `keys`"),
        ({"keys": {"": 0}}, "its Spec has no `keys`"),
        ({"keys": ["a"]}, "must be a dict"),
        ({"keys": {1: 0}}, "named by strings"),
        ({"keys": {"a": 2}}, "The key 'a' of cartpole_v1 cannot be played. Bad action 2"),
        ({"keys": {"a": "left"}}, "must be made of numbers"),
        ({"keys": {"a": 0, "a: again": 1}}, "the key 'a' twice"),
        ({"keys": {"escape": 0}}, "closes the window"),
        ({"keys": {"arrow_up": 0}}, "'arrow_up', which is no key"),
        ({"keys": {"A": 0}}, "'A', which is no key"),
        ({"keys": {"agnet": {"a": 0}}}, "Did you mean 'agent'?"),
        ({"draw": None}, "its Spec has no `draw`"),
    ],
)
def test_a_game_that_cannot_be_played_says_why(play, own_game, changes, complaint):
    own_game(gpu_pz.spec("cartpole_v1"), **changes)
    seen = play("own")
    assert seen.code == 1
    assert complaint in seen.error


def test_keys_that_are_all_masked_out_are_an_error_and_no_endless_wait(play, own_game):
    own_game(gpu_pz.spec("hanabi_v5"), keys={"q": 0})
    assert "None of the keys of hanabi_v5 is a legal action" in play("own", wait(1)).error


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [("--seat agent0", "Did you mean 'agent_0'"), ("--fps 0", "from 0.1"), ("--greedy", "--with")],
)
def test_a_bad_flag_is_refused(play, flags, complaint):
    seen = play(f"cartpole_v1 {flags}")
    assert seen.code
    assert complaint in seen.error


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere there is always a display")
@pytest.mark.parametrize("driver", [None, "x11"])
def test_a_machine_without_a_display_is_told_so(play, monkeypatch, driver):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    if driver:
        monkeypatch.setenv("SDL_VIDEODRIVER", driver)
    assert "There is no display" in play("cartpole_v1").error


@pytest.mark.thorough
def test_a_checkpoint_brings_its_options_and_plays_the_other_seats(play, tmp_path):
    from gpu_pz.train import Policy, train

    brief = {"total_steps": 64, "num_envs": 4, "rollout_steps": 8, "hidden": (4,), "episodes": 2}
    how = {"options": {"horizon": 6}, "opponents": {"agent_1": "random"}, "progress": False}
    train("overcooked_v0", out=tmp_path / "both", device="cpu", **how, **brief)
    seen = play(f"overcooked_v0 --with {tmp_path / 'both'} --greedy", hold("left", 2))
    assert seen.out.endswith("in 6 steps\n")
    policy = Policy.load(tmp_path / "both")
    env = policy.make_env(device="cpu")
    last = env.reset(seed=0)
    for actions in seen.actions:
        assert actions == [WEST, policy.act("agent_1", last.obs[0, 1], greedy=True)]
        last = env.step([actions])
    train("cartpole_v1", out=tmp_path / "alone", device="cpu", progress=False, **brief)
    assert "plays only agent_0" in play(f"cartpole_v1 --with {tmp_path / 'alone'}").error
    assert "trained with observations" in play(f"simple_spread_v4 --with {tmp_path / 'both'}").error


GAMES = {game: (game, {}) for game in BUILT_IN} | {
    "continuous": ("simple_world_comm_v3", {"continuous_actions": True}),
    "uneven": ("smax_v0", {"map_name": "5m_vs_6m"}),
    "atari": ("atari_v0", {"full_action_space": True}),
    "five players": ("hanabi_v5", {"players": 5}),
}


@pytest.mark.parametrize(("game", "options"), quick_only(GAMES, *BUILT_IN))
def test_every_seat_of_a_built_in_game_has_keys_and_a_picture_of_its_own(
    game, options, monkeypatch
):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env, window = make(game, autoreset="disabled", **options), Window(game)
    for seat in (agents[-1] for agents in env.teams.values()):
        bindings = bindings_of(env, seat).values()
        assert all(window.has_key(bare(each.key)) for each in bindings if each.key)
        assert len({str(each.action) for each in bindings}) >= 2
        match = Match(env, seat, lambda _: env.sample_actions(), 0)
        match.step(next(each.action for each in bindings if match.allows(each.action)))
    assert game in ("cartpole_v1", "atari_v0") or (match.picture() != env.render()).any()
    window.close()


@pytest.mark.parametrize(
    ("game", "seat", "place"),
    [
        ("simple_v3", "agent_0", lambda state: state["position"][0, 0]),
        ("smax_v0", "ally_0", lambda state: state["position"][0, 0]),
        ("tag_gridworld_v0", "tagger_0", lambda state: [state[f"loc_{a}"][0, 0] for a in "xy"]),
    ],
)
def test_the_arrows_go_their_way_in_a_picture_with_y_upwards(game, seat, place):
    env = make(game)
    for key, way in {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}.items():
        match = Match(env, seat, lambda _: env.sample_actions(), 1)
        before = np.array(place(env.state))
        for _ in range(2):
            match.step(bindings_of(env, seat)[key].action)
        moved = place(env.state) - before
        assert moved @ way > 0.9 * np.linalg.norm(moved) > 0


def test_hanabis_keys_do_what_they_say_and_your_own_cards_are_hidden():
    env = make("hanabi_v5")
    match, keys = (
        Match(env, "player_0", lambda _: env.sample_actions(), 0),
        bindings_of(env, "player_0"),
    )
    theirs = env.state["hands"][0, 1].tolist()
    assert [match.allows(keys[key].action) for key in "asdfgzxcvb"] == [
        *(any(card // 5 == color for card in theirs) for color in range(5)),
        *(any(card % 5 == rank for card in theirs) for rank in range(5)),
    ]
    for player, shows in [(0, False), (1, True)]:
        before = match.picture()
        env.state["hands"][0, player] = (env.state["hands"][0, player] + 6) % 25
        assert (match.picture() != before).any() == shows


def test_an_agent_that_has_left_watches_the_rest(play, own_game):
    own_game(toy_games.survivors(), keys={"a: leave": 1})
    seen = play("own --seat runner_0 --seed 2", taps("a", 2))
    assert seen.actions[0][1] == 1
    assert seen.out == f"Episode 1: return 1 in {len(seen.actions)} steps\n"
    assert "The others are playing" in [panel.notes[0] for panel in seen.panels]


def test_the_mask_is_read_by_each_seats_own_kind_of_action(play, own_game):
    keys = {"ringer": {"a": [1, 1, 0], "b": [0, 0, 1]}, "thrower": {"a": [0.5, 1.5]}}
    own_game(toy_games.fair("strict"), keys=keys)
    # The last bell must ring.
    assert [step[3] for step in play("own --seat ringer", taps("a b", 1)).actions] == [[0, 0, 1]]
    (step,) = play("own --seat thrower", taps("a", 1)).actions
    assert step[2][:2] == [0.5, 1.5]
