"""`compare` passes ports of small games with other spaces than a Box, and fails wrong ones."""

import dataclasses

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text.taxi import TaxiEnv
from gymnasium.wrappers import TransformObservation

from gpu_pz import Field, Spec, Team
from gpu_pz.testing import compare

pytestmark = pytest.mark.thorough

FROZEN_LAKE = """
// The original spends one draw on its start, and one on each slip.
void reset(World& w) { w.uniform(0.0f, 1.0f); }

bool step(World& w) {
  const int way = (w.action[0] + 3 + to_int(w.uniform(0.0f, 3.0f))) % 4;
  const int row = clamp(w.cell / 4 + (way == 1) - (way == 3), 0, 3);
  w.cell = 4 * row + clamp(w.cell % 4 + (way == 2) - (way == 0), 0, 3);
  w.reward[0] = w.cell == 15;
  return w.cell == 5 || w.cell == 7 || w.cell == 11 || w.cell == 12 || w.cell == 15;
}

void observe(const World& w, int, Obs obs) { obs[0] = w.cell; }
"""

BLACKJACK = """
enum Hand { DEALER, PLAYER };

int deal(World& w, int hand) {
  const int card = min(w.integer(13) + 1, 10);
  w.total[hand] += card;
  w.has_ace[hand] |= card == 1;
  ++w.cards[hand];
  return card;
}

bool is_soft(const World& w, int hand) { return w.has_ace[hand] && w.total[hand] <= 11; }
int worth(const World& w, int hand) { return w.total[hand] + 10 * is_soft(w, hand); }
bool is_natural(const World& w, int hand) { return w.cards[hand] == 2 && worth(w, hand) == 21; }

void reset(World& w) {
  w.shown = deal(w, DEALER);
  deal(w, DEALER);
  deal(w, PLAYER);
  deal(w, PLAYER);
  // The original draws the suit and the face of the card in its picture.
  w.integer(4);
  if (w.shown == 10) w.integer(3);
}

bool step(World& w) {
  if (w.action[0]) {
    deal(w, PLAYER);
    w.reward[0] = -(worth(w, PLAYER) > 21);
    return worth(w, PLAYER) > 21;
  }
  while (worth(w, DEALER) < 17) deal(w, DEALER);
  const int lead = worth(w, DEALER) > 21 ? 1 : worth(w, PLAYER) - worth(w, DEALER);
  w.reward[0] = is_natural(w, PLAYER) && !is_natural(w, DEALER) ? 1 : clamp(lead, -1, 1);
  return true;
}

void observe(const World& w, int, Obs obs) {
  obs.worth = worth(w, PLAYER);
  obs.shown = w.shown;
  obs.soft = is_soft(w, PLAYER);
}
"""

TAXI = """
enum Move { SOUTH, NORTH, EAST, WEST, PICK_UP, DROP_OFF };
constexpr int ABOARD = 4;

int stand_at(int c) { return c == 0 ? 0 : c == 4 ? 1 : c == 20 ? 2 : c == 23 ? 3 : -1; }
bool wall_east_of(int c) { return c % 5 == 4 || (c < 10 ? c % 5 == 1 : c >= 15 && c % 5 % 2 == 0); }

bool legal(const World& w, int, int move) {
  if (move == SOUTH) return w.cell < 20;
  if (move == NORTH) return w.cell >= 5;
  if (move == EAST) return !wall_east_of(w.cell);
  if (move == WEST) return w.cell % 5 > 0 && !wall_east_of(w.cell - 1);
  if (move == PICK_UP) return w.passenger == stand_at(w.cell);
  return w.passenger == ABOARD && stand_at(w.cell) >= 0;
}

void reset(World& w) {
  const int start = to_int(w.uniform(0.0f, 300.0f));
  w.cell = start / 12;
  w.passenger = start / 3 % 4;
  w.goal = start % 3 + (start % 3 >= w.passenger);
}

bool step(World& w) {
  const int move = w.action[0];
  w.reward[0] = -1;
  if (!legal(w, 0, move)) {
    if (move >= PICK_UP) w.reward[0] = -w.fine;
  } else if (move < PICK_UP) {
    w.cell += 5 * ((move == SOUTH) - (move == NORTH)) + (move == EAST) - (move == WEST);
  } else {
    w.passenger = move == PICK_UP ? ABOARD : stand_at(w.cell);
  }
  if (w.passenger == w.goal) w.reward[0] = 20;
  return w.passenger == w.goal;
}

void observe(const World& w, int, Obs obs) { obs[0] = (w.cell * 5 + w.passenger) * 4 + w.goal; }
"""

SWITCHBOARD = """
void reset(World& w) { w.stuck = w.integer(3); }

bool legal(const World& w, int, int choice) { return choice != 2 * w.stuck + w.stuck_at; }

bool step(World& w) {
  for (int i = 0; i < 3; ++i) w.lit[i] ^= w.action[0][i];
  reset(w);
  return w.lit[0] && w.lit[1] && w.lit[2];
}

void observe(const World& w, int, Obs obs) {
  for (int i = 0; i < 3; ++i) {
    obs.lit[i] = w.lit[i];
    obs.action_mask[i] = i != w.stuck;
  }
}
"""
HAND = {"worth": spaces.Discrete(32), "shown": spaces.Discrete(11), "soft": spaces.Discrete(2)}


class Switchboard(gymnasium.Env):
    """Each bit flips a lamp, and one switch is stuck. It also observes a mask of its own kind."""

    observation_space = spaces.Dict(lit=spaces.MultiBinary(3), action_mask=spaces.MultiBinary(3))
    action_space = spaces.MultiBinary(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lit = np.zeros(3, np.int8)
        return self.jam()

    def step(self, action):
        assert not action[self.stuck]
        self.lit ^= action
        observation, info = self.jam()
        return observation, 0, self.lit.all(), False, info

    def jam(self):
        self.stuck = self.np_random.integers(3)
        free = (np.arange(3) != self.stuck).astype(np.int8)
        return {"lit": self.lit, "action_mask": free}, {"action_mask": 2 * free}


def port(rules, seen, actions, state, **others):
    team = Team("agent", ["agent"], seen, actions)
    return Spec(name="port", rules=rules, teams=[team], state=state, **others)


def test_a_discrete_observation_slips_as_frozen_lake_does():
    lake = port(
        FROZEN_LAKE,
        spaces.Discrete(16),
        spaces.Discrete(4),
        {"cell": Field((), np.int32)},
        time_limit=100,
    )
    summary = compare(lake, "FrozenLake-v1", episodes=200, tolerance=0)
    assert (summary["ended"], summary["skipped"]) == (200, ["info.prob"])
    with pytest.raises(AssertionError, match="observation is"):
        compare(lake, gymnasium.make("FrozenLake-v1", is_slippery=False))


def test_a_dict_stands_for_blackjacks_tuple():
    def original(space, **options):
        env = gymnasium.make("Blackjack-v1", **options)
        return TransformObservation(env, lambda obs: dict(zip(HAND, obs, strict=True)), space)

    hands = dict.fromkeys(["total", "has_ace", "cards"], Field((2,), np.int32))
    seen = spaces.Dict(**HAND)
    game = port(BLACKJACK, seen, spaces.Discrete(2), {**hands, "shown": Field((), np.int32)})
    summary = compare(game, original(seen), episodes=1000, tolerance=0)
    assert (summary["ended"], summary["skipped"]) == (1000, [])
    assert {f"observation.{name}" for name in HAND} < set(summary["compared"])
    with pytest.raises(AssertionError, match=r"reward is 1\.0 in the port, but 0\.0"):
        compare(game, original(seen, sab=False), episodes=1000)
    with pytest.raises(AssertionError, match="'Dict' in the port, but 'Tuple'"):
        compare(game, "Blackjack-v1")


def test_taxis_fine_is_compared_though_its_mask_rules_it_out():
    state = dict.fromkeys(["cell", "passenger", "goal"], Field((), np.int32))
    taxi = port(
        TAXI,
        spaces.Discrete(500),
        spaces.Discrete(6),
        state,
        action_mask="advisory",
        params={"fine": 10},
    )
    summary = compare(taxi, TaxiEnv(), episodes=10, tolerance=0)
    assert summary["ended"] > 0
    assert "action_mask" in summary["compared"]
    with pytest.raises(AssertionError, match=r"reward is -9\.0 in the port, but -10"):
        compare(dataclasses.replace(taxi, params={"fine": 9}), TaxiEnv())


def test_bits_are_played_under_the_mask_in_the_info():
    state = {"lit": Field((3,), np.int32), "stuck": Field((), np.int32)}
    both = Switchboard.observation_space, Switchboard.action_space
    game = port(SWITCHBOARD, *both, state, action_mask="strict", params={"stuck_at": 1})
    summary = compare(game, Switchboard())
    assert (summary["ended"], summary["skipped"]) == (20, [])
    with pytest.raises(AssertionError, match=r"at the reset, for 'agent': action_mask\["):
        compare(dataclasses.replace(game, params={"stuck_at": 0}), Switchboard())
