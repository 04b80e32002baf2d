"""Overcooked-AI 1.1.0 as an oracle, and scripted chefs that cook in it."""

import sys
import types
from collections import deque
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest

# The package registers itself with the old `gym` on import, and uses a name that NumPy 2 dropped.
np.Inf = np.inf  # noqa: NPY201
with pytest.MonkeyPatch.context() as patch:
    stub = types.SimpleNamespace(register=lambda **_: None, Env=object)
    for name in ("gym", "gym.envs", "gym.envs.registration"):
        patch.setitem(sys.modules, name, stub)
    from overcooked_ai_py.agents.agent import GreedyHumanModel
    from overcooked_ai_py.mdp.actions import Action, Direction
    from overcooked_ai_py.mdp.overcooked_env import OvercookedEnv  # noqa: F401
    from overcooked_ai_py.mdp.overcooked_mdp import OvercookedGridworld, OvercookedState, Recipe
    from overcooked_ai_py.planning.planners import (
        NO_COUNTERS_PARAMS,
        MediumLevelActionManager,
        MotionPlanner,
    )
    from overcooked_ai_py.static import LAYOUTS_DIR

SHIPPED = {path.stem: path for path in sorted(Path(LAYOUTS_DIR).glob("*.layout"))}
STAY, INTERACT = 4, 5


def gridworld(name, **changes):
    Recipe.configure({})  # It reads a layout's start state before it has set up any recipes.
    return OvercookedGridworld.from_layout_name(name, **changes)


def greedy_chefs(mdp):
    planner = MediumLevelActionManager(mdp, NO_COUNTERS_PARAMS)
    chefs = [GreedyHumanModel(planner) for _ in range(2)]
    for index, chef in enumerate(chefs):
        chef.set_agent_index(index)
    return chefs


def keep_planners_in(folder, monkeypatch):
    """`OvercookedEnv` and the planners would write pickles into the installed package."""
    for module in ("planning.planners", "data.planners"):
        monkeypatch.setattr(sys.modules[f"overcooked_ai_py.{module}"], "PLANNERS_DIR", str(folder))


class OldDynamics(OvercookedGridworld):
    """Full pots start by themselves, and only they do. This release lacks the option."""

    def soup_to_be_cooked_at_location(self, state, pos):
        return False

    def step_environment_effects(self, state):
        for thing in state.objects.values():
            if thing.name == "soup" and thing.is_idle and thing.is_full:
                thing.begin_cooking()
        super().step_environment_effects(state)


class Original:
    """One game of the original. `layout` is the name of a layout that it ships, or a dict."""

    def __init__(self, layout, *, old_dynamics=False, horizon=400, counter_goals=(), num_pots=2):
        if isinstance(layout, str):
            self.mdp = gridworld(layout)
        else:
            entries = dict(layout)
            rows = [row.strip() for row in entries.pop("grid").split("\n")]
            start = entries.pop("start_state", None)
            self.mdp = OvercookedGridworld.from_grid(rows, entries)
            if start is not None:
                self.mdp.start_state = OvercookedState.from_dict(start)
        if old_dynamics:
            self.mdp.__class__ = OldDynamics
        self.old_dynamics, self.horizon, self.num_pots = old_dynamics, horizon, num_pots
        self.counter_goals = counter_goals
        self.reset()

    def reset(self):
        self.use_own_recipes()
        self.state = self.mdp.get_standard_start_state()

    def step(self, actions):
        """Each chef's reward for deliveries, and each chef's shaped reward."""
        self.use_own_recipes()
        joint = [Action.INDEX_TO_ACTION[action] for action in actions]
        self.state, info = self.mdp.get_state_transition(self.state, joint)
        return info["sparse_reward_by_agent"], info["shaped_reward_by_agent"]

    def lossless(self):
        self.use_own_recipes()
        return np.array(self.mdp.lossless_state_encoding(self.state, self.horizon))

    def features(self):
        self.use_own_recipes()
        return np.array(self.mdp.featurize_state(self.state, self.planners, self.num_pots))

    def use_own_recipes(self):
        """The original keeps its recipes in a global, which every new game overwrites."""
        if Recipe.configuration is not self.mdp.recipe_config:
            Recipe.configure(self.mdp.recipe_config)

    @cached_property
    def planners(self):
        # Its own way to get a planner would write a pickle into the installed package.
        goals = self.counter_goals
        goals = self.mdp.get_counter_locations() if goals == "all" else list(goals)
        return types.SimpleNamespace(motion_planner=MotionPlanner(self.mdp, goals))


class ScriptedChefs:
    """Chefs who cook what is ordered, with some slips. Random play almost never serves a soup."""

    def __init__(self, game, seed, slips=0.2):
        self.game, self.slips = game, slips
        self.random = np.random.default_rng(seed)

    def act(self):
        self.game.use_own_recipes()
        return [
            int(self.random.integers(6)) if self.random.random() < self.slips else self.choose(chef)
            for chef in self.game.state.players
        ]

    def choose(self, chef):
        reachable = self.first_actions(chef).keys()
        goals = next((g for g in self.wishes(chef, reachable) if not reachable.isdisjoint(g)), [])
        for cell, action in self.first_actions(chef, self.game.state.player_positions).items():
            if cell in goals:
                return action
        return int(self.random.integers(STAY))

    def wishes(self, chef, reachable):
        """Lists of cells to interact with, the most pressing first."""
        mdp, state = self.game.mdp, self.game.state
        soups = {pot: state.objects.get(pot) for pot in mdp.get_pot_locations()}
        started = [pot for pot, soup in soups.items() if soup and not soup.is_idle]
        missing = {pot: self.missing(soup) for pot, soup in soups.items() if pot not in started}

        if chef.held_object is not None:
            name = chef.held_object.name
            if name == "soup":
                yield mdp.get_serving_locations()
            elif name == "dish":
                yield [pot for pot in started if soups[pot].is_ready]
                yield started
            else:
                yield [pot for pot in missing if name in missing[pot]]
            free = mdp.get_empty_counter_locations(state)
            yield [counter for counter in free if self.is_hatch(counter)]
            yield free
            return

        lying = mdp.get_counter_objects_dict(state)
        serves = not reachable.isdisjoint(mdp.get_serving_locations())
        yield lying["soup"] if serves else []
        yield [pot for pot in missing if not missing[pot]]
        cooks = not reachable.isdisjoint(soups)
        needed = ["dish"] * (len(started) > len(state.player_objects_by_type["dish"]))
        needed += [name for names in missing.values() for name in names]
        for name in needed:
            source = mdp.terrain_pos_dict[name[0].upper()]
            if cooks:
                yield source + lying[name]
            elif not any(map(self.is_hatch, lying[name])):
                yield source

    def missing(self, soup):
        """What an idle pot lacks for the best-paid order that it can still become."""
        mdp, state = self.game.mdp, self.game.state
        inside = soup.ingredients if soup else []
        for order in sorted(state.all_orders, key=lambda r: -mdp.get_recipe_value(state, r)):
            rest = list(order.ingredients)
            possible = all(mdp.terrain_pos_dict[name[0].upper()] for name in rest)
            if possible and all(inside.count(name) <= rest.count(name) for name in inside):
                for name in inside:
                    rest.remove(name)
                if rest or not self.game.old_dynamics:
                    return rest
        return ["onion", "tomato"] if self.game.old_dynamics else []

    def is_hatch(self, counter):
        """Whether there is floor on two opposite sides, so that things can be passed over it."""
        (x, y), floor = counter, self.game.mdp.get_valid_player_positions()
        return any(
            (x - dx, y - dy) in floor and (x + dx, y + dy) in floor for dx, dy in ((1, 0), (0, 1))
        )

    def first_actions(self, chef, blocked=()):
        """For every cell that the chef can get to face, nearest first, the action to take now."""
        floor = set(self.game.mdp.get_valid_player_positions())
        found = {Action.move_in_direction(*chef.pos_and_or): INTERACT}
        seen, frontier = {chef.position, *blocked}, deque([(chef.position, None)])
        while frontier:
            cell, first = frontier.popleft()
            for action, way in enumerate(Direction.ALL_DIRECTIONS):
                near = (cell[0] + way[0], cell[1] + way[1])
                opening = action if first is None else first
                if near not in floor:
                    found.setdefault(near, opening)
                elif near not in seen:
                    seen.add(near)
                    frontier.append((near, opening))
        return found
