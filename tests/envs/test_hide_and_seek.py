import itertools
import random
from collections import Counter

import numpy as np
import pytest

from tests.envs.madrona_tools import (
    LEVELS,
    assert_alike,
    assert_episodes_follow_from_the_seed,
    assert_stride,
    count_loose,
    is_free,
    put,
    skip_to,
    worlds,
)
from tests.helpers import make, quick_only
from tests.originals.madrona_bodies import (
    BOX,
    FLOOR,
    NONE,
    WEDGE,
    held_bodies,
    outside,
    rotation,
    yaw_of,
)
from tests.originals.madrona_hide_and_seek import (
    HIDERS,
    PREPARATION,
    SEEKERS,
    STEPS,
    UNLOCKED,
    Rules,
    make_walls,
)

USUAL = Rules()
HIDER, SEEKER, LONG_BOX, RAMP = 0, USUAL.seekers[0], USUAL.boxes[0], USUAL.ramps[0]
STAND, GRAB, LOCK, BOTH = ([5, 5, 5, grab, lock] for lock in (0, 1) for grab in (0, 1))
FORWARD = [5, 10, 5, 0, 0]
SEEN = slice(96, 112)


def start(num_envs=1, seed=0, **options):
    env = make("hide_and_seek_v0", num_envs, autoreset="disabled", **options)
    env.reset(seed=seed)
    return env


class Referee:
    """Steps an env, holds all but its physics to the reference, and counts the cases met."""

    def __init__(self, env):
        self.env, self.rules, self.met = env, Rules(**env.options), Counter()
        for world, obs in zip(worlds(env), env.observe().obs, strict=True):
            self.check_observations(*world, obs)

    def step(self, actions):
        actions = np.reshape(actions, self.env.action_shape)
        earlier = worlds(self.env)
        ts = self.env.step(actions)
        for i, (before, after) in enumerate(zip(earlier, worlds(self.env), strict=True)):
            self.check_strides(before, after, actions[i])
            self.check_hands(*before, after[0], actions[i])
            self.check_locked_bodies(before[0], after[0])
            sees = self.check_observations(*after, ts.obs[i])
            self.check_rewards(*after, sees, ts.reward[i], ts.info["hiders_seen"][i])
            assert ts.done[i] == (after[0]["engine.steps"] == STEPS)
        return ts

    def act(self, actions):
        """One env's step, in which the agents that are not named stand still."""
        return self.step([actions.get(agent, STAND) for agent in self.rules.agents])

    def check_strides(self, before, after, actions):
        steps = before[0]["engine.steps"]
        for agent in self.rules.agents:
            if is_free(agent, before, after):
                step, turn = self.rules.stride(before[1], steps, agent, actions[agent])
                assert_stride(before[1], after[1], agent, (step, turn))
                # The stride is 5/8 of the last substep's speed, over 1/30 s.
                assert np.allclose(after[0]["agent_velocity"][agent, :2], 48 * step, atol=0.1)
                waits = agent in self.rules.seekers and steps < PREPARATION
                self.met["a seeker waits" if waits else "a free stride"] += 1
        assert not after[0]["body_velocity"][self.rules.agents, :2].any()
        assert not after[0]["body_spin"][self.rules.agents].any()
        assert (after[0]["body_velocity"][self.rules.agents, 2] <= 0).all()

    def check_hands(self, state, scene, after, actions):
        outcomes = self.rules.grabs_and_locks(
            scene, held_bodies(state), state["locked_by"].tolist(), actions
        )
        outcome = held_bodies(after), tuple(after["locked_by"].tolist())
        assert outcome in outcomes
        self.met.update(outcomes[outcome])

    def check_locked_bodies(self, before, after):
        locked = np.array(self.rules.things)[after["locked_by"] != UNLOCKED]
        for name in ("body_position", "body_orientation"):
            fixed = [*locked, *self.rules.walls]
            assert (after[name][fixed] == before[name][fixed]).all()
        assert not after["body_velocity"][locked].any()

    def check_observations(self, state, scene, obs):
        """Returns the pairs of an agent and a body that it sees."""
        sees = set()
        for agent in self.rules.agents:
            sight, seen = self.rules.sight(scene, agent), obs[agent, SEEN]
            for body, is_seen in zip(self.rules.targets(agent), seen, strict=True):
                assert is_seen in sight.get(body, {False}), (agent, body)
                if is_seen:
                    sees.add((agent, body))
                    self.met["sees a tilted body"] += scene.axes[body, 2, 2] < 0.9
                    self.met["sees a ramp"] += body in self.rules.ramps
            ranges = self.rules.observation(scene, state, state["engine.steps"], agent, seen)
            assert not outside(obs[agent], ranges)
            self.met["values"] += len(ranges)
            unsure = sum(len(answers) > 1 for answers in sight.values())
            self.met["loose values"] += count_loose(ranges) + unsure
            self.met["lidar misses"] += (obs[agent, SEEN.stop :] == 0).sum()
        return sees

    def check_rewards(self, state, scene, sees, rewards, hiders_seen):
        """They follow from the sight that was just checked, and from no earlier one."""
        rules, steps = self.rules, state["engine.steps"] - 1
        sightings = [
            [(seeker, hider) in sees for hider in rules.hiders] for seeker in rules.seekers
        ]
        found, is_paid = np.any(sightings), steps >= PREPARATION
        assert rewards.tolist() == [rules.reward(scene, steps, a, found) for a in rules.agents]
        assert (state["sightings"] == np.logical_and(sightings, is_paid)).all()
        assert (hiders_seen == (found and is_paid)).all()
        self.met[("found" if found else "hidden") + ("" if is_paid else " while preparing")] += 1
        self.met["strays"] += (rewards < -1).sum()


def crowd_round(body, rules, scene, actions):
    """Random hands, on agents that turn to face a body and walk up to it."""
    for agent in rules.agents:
        right, ahead, _ = scene.in_axes_of(agent, scene.origin[body] - scene.origin[agent])
        turn = np.clip(round(30 * np.arctan2(-right, ahead)), -5, 5)
        actions[agent, 1:3] = 9, 5 + turn


def drop_tumbling(env, index, bodies, rng):
    turns = rng.normal(size=(len(bodies), 4))
    env.state["body_orientation"][index, bodies] = turns / np.linalg.norm(turns, axis=1)[:, None]
    env.state["body_position"][index, bodies, 2] = 5


WHOLE, BRIEF = range(STEPS), range(70, 130)
GAMES = {
    "brief": [1, BRIEF, {}],
    "whole": [2, WHOLE, {}],
    "not blanked": [1, BRIEF, {"blank_unseen": False}],
    "1 and 1": [2, BRIEF, {"num_hiders": 1, "num_seekers": 1}],
    "2 and 3": [1, BRIEF, {"num_hiders": 2, "num_seekers": 3}],
    "3 and 3": [1, WHOLE, {"num_hiders": 3, "num_seekers": 3, "blank_unseen": False}],
}


@pytest.mark.parametrize(("rounds", "steps", "options"), quick_only(GAMES, "brief"))
def test_every_step_of_random_and_scripted_play_follows_the_rules(rounds, steps, options):
    """Of each two envs, one is played at random among tumbling bodies. In the other, all crowd
    round a long box, and later round a ramp."""
    env, rules = start(2 * rounds, seed=rounds, **options), Rules(**options)
    rng = np.random.default_rng(0)
    for i in range(0, env.num_envs, 2):
        drop_tumbling(env, i, [*rules.boxes[:3], *rules.ramps], rng)
        put(env, i, rules.seekers[0], 23, 0, np.pi / 2)
        env.state["body_shape"][i + 1, rules.walls] = NONE
        put(env, i + 1, rules.boxes[0], 0, 0)
        put(env, i + 1, rules.ramps[0], 0, 9)
        for agent in rules.agents:
            put(env, i + 1, agent, 3 * (agent // 2) - 3, 3 if agent % 2 else -3, np.pi * agent)
    skip_to(env, steps.start)
    referee = Referee(env)
    for step in steps:
        actions = env.sample_actions()
        for (_, scene), row in zip(worlds(env)[1::2], actions[1::2], strict=True):
            crowd_round(rules.boxes[0] if step < 140 else rules.ramps[0], rules, scene, row)
            row[:, 3:] = rng.random((len(row), 2)) < 0.2
        referee.step(actions)
    met = +referee.met
    assert met.keys() >= {
        *("a free stride", "a seeker waits", "grabs", "lets go", "cannot grab"),
        *("locks a box", "unlocks", "cannot unlock"),
        *("sees a ramp", "sees a tilted body", "lidar misses", "found", "hidden", "strays"),
    }
    assert met["loose values"] < 0.002 * met["values"]


def stage(steps=0, **options):
    """One env with no walls, in which all is far from the middle and the agents face away."""
    env = start(**options)
    env.state["body_shape"][0, USUAL.walls] = NONE
    for body in range(USUAL.things.stop):
        if body in USUAL.agents:
            put(env, 0, body, 5 * body - 10, -16, np.pi)
        else:
            put(env, 0, body, 10 * (body - 10), 50)
    skip_to(env, steps)
    return env


def round_a_box(gap=2):
    """The first hider is south of the long box, the second east, and a seeker north."""
    env = stage()
    put(env, 0, LONG_BOX, 0, 0)
    put(env, 0, HIDER, 0, -0.75 - gap)
    put(env, 0, HIDER + 1, 4 + gap, 0, np.pi / 2)
    put(env, 0, SEEKER, 0, 0.75 + gap, np.pi)
    return Referee(env)


HANDS = {
    "a seeker can lock while it waits": ([{SEEKER: LOCK}], SEEKERS, []),
    "a seeker can grab while it waits": ([{SEEKER: GRAB}], UNLOCKED, [SEEKER]),
    "two can hold one box": ([{HIDER: GRAB, SEEKER: GRAB}], UNLOCKED, [HIDER, SEEKER]),
    "a second grab lets go": ([{HIDER: GRAB}] * 2, UNLOCKED, []),
    "locking comes before grabbing": ([{HIDER: BOTH}], HIDERS, []),
    "so does unlocking": ([{HIDER: LOCK}, {HIDER: BOTH}], UNLOCKED, [HIDER]),
    "a held box can be locked": ([{HIDER: GRAB}, {HIDER: LOCK}, {HIDER: FORWARD}], HIDERS, [HIDER]),
    "a teammate can unlock": ([{HIDER: LOCK}, {HIDER + 1: LOCK}], UNLOCKED, []),
    "the other team cannot": ([{SEEKER: LOCK}, {HIDER: BOTH}], SEEKERS, []),
    "two locks of one team cancel": ([{HIDER: LOCK, HIDER + 1: LOCK}], UNLOCKED, []),
    "the earlier agent wins a lock": ([{HIDER: LOCK, SEEKER: LOCK}], HIDERS, []),
    "an earlier grab precedes a lock": ([{HIDER: GRAB, SEEKER: LOCK}], SEEKERS, [HIDER]),
    "an earlier lock forbids a grab": ([{HIDER: LOCK, SEEKER: GRAB}], HIDERS, []),
}


@pytest.mark.parametrize(("steps", "owner", "holders"), HANDS.values(), ids=HANDS)
def test_grabs_and_locks_are_handled_in_order(steps, owner, holders):
    referee = round_a_box()
    for actions in steps:
        referee.act(actions)
    state, _ = worlds(referee.env)[0]
    assert state["locked_by"][0] == owner
    assert [agent for agent, body in enumerate(held_bodies(state)) if body] == holders


@pytest.mark.parametrize(("gap", "reaches"), [(2.49, True), (2.51, False)])
def test_hands_reach_two_and_a_half(gap, reaches):
    referee = round_a_box(gap)
    referee.act({HIDER: GRAB, SEEKER: LOCK})
    assert (referee.met["grabs"], referee.met["locks a box"]) == (reaches, reaches)


@pytest.mark.parametrize(("y", "owner"), [(-2.2, HIDERS), (-2.3, UNLOCKED)])
def test_a_ramp_is_reached_where_its_slope_is_as_high_as_the_hand(y, owner):
    env = stage()
    put(env, 0, RAMP, 0, 0)
    put(env, 0, HIDER, 0, y)
    Referee(env).act({HIDER: LOCK})
    assert env.state["locked_by"][0, USUAL.things.index(RAMP)] == owner


def facing_a_hider(steps, degrees=0, height=1):
    env = stage(steps)
    put(env, 0, SEEKER, 0, 0)
    put(env, 0, HIDER, 10 * np.sin(np.radians(degrees)), 10 * np.cos(np.radians(degrees)))
    env.state["body_position"][0, HIDER, 2] = height
    return Referee(env)


@pytest.mark.parametrize(
    ("degrees", "height", "seen"),
    [(67.4, 1, True), (67.6, 1, False), (-67.4, 1, True), (-67.6, 1, False), (60, 10, False)],
)
def test_sight_is_a_cone_in_three_dimensions(degrees, height, seen):
    ts = facing_a_hider(PREPARATION, degrees, height).act({})
    assert ts.reward[0].tolist() == ([-1, -1, -1, 1, 1] if seen else [1, 1, 1, -1, -1])


@pytest.mark.parametrize("screen", [LONG_BOX, RAMP, HIDER + 1, SEEKER + 1, USUAL.walls[0]])
def test_any_body_hides_what_is_behind_it(screen):
    referee = facing_a_hider(PREPARATION)
    put(referee.env, 0, screen, 0, 5, np.pi)
    referee.env.state["body_shape"][0, screen] = WEDGE if screen == RAMP else BOX
    obs = referee.act({}).obs[0, SEEKER]
    assert not obs[SEEN][HIDER]
    assert not obs[3:7].any()


def test_the_96th_step_is_the_first_to_move_seekers_and_to_pay():
    referee = facing_a_hider(94)
    put(referee.env, 0, HIDER + 1, 18.01, 0)
    for left, y, rewards in ((1, 0, [0] * 5), (0, 1 / 3, [-1, -11, -1, 1, 1])):
        ts = referee.act({SEEKER: FORWARD})
        assert ts.obs[0, SEEKER, 0] == left
        assert referee.env.state["body_position"][0, SEEKER, 1] == pytest.approx(y, abs=0.01)
        assert ts.reward[0].tolist() == rewards


def test_the_240th_step_is_paid_and_is_the_last():
    referee = facing_a_hider(238)
    assert not referee.act({}).done[0]
    ts = referee.act({})
    assert ts.truncated.all()
    assert not ts.terminated.any()
    assert ts.reward[0, SEEKER] == 1


def test_a_sighting_does_not_count_towards_the_next_step():
    referee = facing_a_hider(PREPARATION, degrees=65)
    assert referee.act({}).reward[0, SEEKER] == 1
    assert referee.act({SEEKER: [5, 5, 10, 0, 0]}).reward[0, SEEKER] == -1


def test_an_agent_is_seen_to_move():
    ts = facing_a_hider(0).act({HIDER: FORWARD})
    assert ts.obs[0, SEEKER, 3:7] == pytest.approx([0, 10 + 1 / 3, 0, 16], abs=0.05)


@pytest.mark.parametrize("blank_unseen", [True, False])
def test_each_box_has_its_own_mask(blank_unseen):
    env = stage(blank_unseen=blank_unseen)
    put(env, 0, HIDER, 0, 0)
    for name in ("body_shape", "body_size", "body_position", "body_orientation"):
        env.state[name][0, USUAL.boxes] = env.state[name][0, LONG_BOX]
    for shown in USUAL.boxes:
        for box in USUAL.boxes:
            put(env, 0, box, 0, 5 if box == shown else -20 - 2 * box)
        Referee(env)
        obs = env.observe().obs[0, HIDER]
        assert obs[SEEN][5:14].tolist() == [box == shown for box in USUAL.boxes]
        assert obs[23:86].reshape(9, 7).any(axis=1).sum() == (1 if blank_unseen else 9)


def test_an_episode_depends_on_its_seed_and_not_on_the_batch():
    assert_episodes_follow_from_the_seed("hide_and_seek_v0")


@pytest.mark.parametrize("options", [{"num_hiders": 0}, {"num_seekers": 4}])
def test_a_team_has_one_to_three_agents(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        start(**options)


@pytest.fixture(scope="module")
def levels():
    return start(LEVELS).snapshot()


def features_of_walls(segments):
    along_x, at, begins, ends = np.array(segments, float).T
    lengths, on_border = ends - begins, abs(at - 0.5) > 0.499
    return np.round(
        [
            *(len(segments), along_x.sum(), on_border.sum()),
            *(lengths[on_border].sum(), lengths[~on_border].sum()),
            *(lengths.min(), lengths.max(), at[~on_border].min(initial=1)),
        ],
        3,
    )


def segments_of(levels):
    names = ("body_shape", "body_position", "body_size")
    for shape, centre, size in zip(*(levels[name][:, USUAL.walls] for name in names), strict=True):
        centre, size = centre[shape == BOX, :2] / 36 + 0.5, size[shape == BOX, :2]
        along_x = size[:, 1] == np.float32(0.4)
        at, middle = np.where(along_x, centre.T[::-1], centre.T)
        half = np.where(along_x, *size.T) / 72
        yield np.stack([along_x, at, middle - half, middle + half], axis=1)


def test_walls_are_distributed_as_the_references_are(levels):
    rng = random.Random(0)
    ours = np.array([features_of_walls(segments) for segments in segments_of(levels)])
    theirs = np.array([features_of_walls(make_walls(rng)) for _ in range(LEVELS)])
    for first, second in zip(ours.T, theirs.T, strict=True):
        assert_alike(first, second)


def test_there_are_as_many_walls_as_were_measured_in_the_original(levels):
    """It had 9 to 26, with a mean of 15.1. The game's page says why ours can have fewer."""
    present = levels["body_shape"][:, USUAL.walls] == BOX
    counts = present.sum(axis=1)
    assert counts.mean() == pytest.approx(15.1, abs=0.3)
    assert np.mean((counts >= 9) & (counts <= 26)) > 0.96
    assert {9, 26} <= set(counts)
    size = levels["body_size"][:, USUAL.walls][present]
    assert (size[:, :2] == np.float32(0.4)).any(axis=1).all()
    assert (size[:, 2] == 2.5).all()
    assert (levels["body_position"][:, USUAL.walls, 2][present] == 1.25).all()
    assert (levels["body_shape"][:, -1] == FLOOR).all()


def test_there_are_three_to_eight_boxes_with_the_long_ones_first(levels):
    present = levels["body_shape"][:, USUAL.boxes] == BOX
    size = levels["body_size"][:, USUAL.boxes]
    long, cubes = (present & (size == kind).all(-1) for kind in ((8, 1.5, 2), (2, 2, 2)))
    assert (present == long | cubes).all()
    for leading in (present, long):
        assert (leading == (np.arange(9) < leading.sum(1)[:, None])).all()
    counts = Counter(zip(present.sum(1).tolist(), long.sum(1).tolist(), strict=True))
    chances = {(n, k): 1 / 6 / max(n - 3, 1) for n in range(3, 9) for k in range(3, max(n, 4))}
    assert counts.keys() == chances.keys()
    for pair, chance in chances.items():
        assert abs(counts[pair] - LEVELS * chance) < 4 * np.sqrt(LEVELS * chance)
    assert (levels["body_shape"][:, USUAL.ramps] == WEDGE).all()
    assert (levels["body_size"][:, USUAL.ramps] == (2, 3, 2)).all()
    assert (levels["body_mass"][:, USUAL.boxes][present] == 2).all()
    assert (levels["body_mass"][:, [*USUAL.agents, *USUAL.ramps]] == [1] * 5 + [2] * 2).all()


def footprints(centre, size, yaw, is_ramp):
    """The lowest and highest x and y of bodies that stand on the floor."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    centre = centre + 0.5 * is_ramp * np.stack([sin, -cos], axis=-1)
    half = (abs(cos)[..., None] * size + abs(sin)[..., None] * size[..., ::-1]) / 2
    return centre - half, centre + half


def test_bodies_are_placed_as_by_up_to_21_draws(levels):
    """Each body is placed again here, among those that came before it, and the two are compared."""
    rng = np.random.default_rng(0)
    present = levels["body_shape"] != NONE
    centre, size = levels["body_position"][..., :2], levels["body_size"][..., :2]
    yaw = np.zeros(present.shape)
    yaw[present] = yaw_of(rotation(levels["body_orientation"][present]))
    low, high = footprints(centre, size, yaw, (levels["body_shape"] == WEDGE)[..., None])
    low[~present] = np.inf

    def clashes(rows, body, at, turn):
        earlier = [*USUAL.walls, *(b for b in USUAL.things if b < body or body in USUAL.agents)]
        begins, ends = footprints(at, size[rows, body], turn, body in USUAL.ramps)
        pairs = np.ix_(rows, earlier)
        return ((begins[:, None] < high[pairs]) & (low[pairs] < ends[:, None])).all(-1).any(-1)

    kept = np.zeros(2)
    for body in (*USUAL.boxes[:-1], *USUAL.ramps, *USUAL.agents):
        rows = np.flatnonzero(present[:, body])
        ours = np.column_stack([centre[rows, body], yaw[rows, body]])
        theirs, again = np.empty_like(ours), np.arange(len(rows))
        for _ in range(21):
            theirs[again] = rng.uniform((-18, -18, 0), (18, 18, np.pi), (len(again), 3))
            again = again[clashes(rows[again], body, theirs[again, :2], theirs[again, 2])]
        for first, second in zip(ours.T, theirs.T, strict=True):
            assert_alike(first, second)
        kept += clashes(rows, body, ours[:, :2], ours[:, 2]).sum(), len(again)
        assert np.allclose(levels["body_position"][rows, body, 2], 1 - (body in USUAL.ramps) / 3)
    assert kept.min() > 0
    assert abs(kept[0] - kept[1]) < 4 * np.sqrt(kept.sum())


def test_agents_may_start_inside_each_other(levels):
    centre = levels["body_position"]
    pairs = itertools.combinations(USUAL.agents, 2)
    assert min(np.linalg.norm(centre[:, a] - centre[:, b], axis=1).min() for a, b in pairs) < 1
