"""Hide and Seek's rules, without its physics. A set holds every right answer."""

import itertools
from typing import NamedTuple

import numpy as np

from tests.originals.madrona_bodies import (
    NONE,
    SLACK,
    about,
    angle,
    at_least,
    exactly,
    free_motion,
    yaw_of,
)

STEPS, SECONDS, PREPARATION = 240, 1 / 30, 95
UNLOCKED, SEEKERS, HIDERS = range(3)
OTHERS, BOXES, RAMPS, WALLS = 5, 9, 2, 30


class Rules:
    def __init__(self, num_hiders=3, num_seekers=2, blank_unseen=True):
        self.blank_unseen = blank_unseen
        self.agents = range(num_hiders + num_seekers)
        self.hiders, self.seekers = self.agents[:num_hiders], self.agents[num_hiders:]
        self.boxes = range(self.agents.stop, self.agents.stop + BOXES)
        self.ramps = range(self.boxes.stop, self.boxes.stop + RAMPS)
        self.things = range(self.boxes.start, self.ramps.stop)
        self.walls = range(self.ramps.stop, self.ramps.stop + WALLS)

    def team(self, agent):
        return HIDERS if agent in self.hiders else SEEKERS

    def stride(self, scene, steps, agent, action):
        """The step and the turn of an agent that meets nothing, after `steps` others."""
        push = (action[:3] - 5) * (agent in self.hiders or steps >= PREPARATION)
        force = scene.axes[agent, :2, :2] @ push[:2] * 96
        return free_motion(force, 1, SECONDS), free_motion(push[2] * 32, 2 / 3, SECONDS)

    def grabs_and_locks(self, scene, held, locked_by, actions):
        """Each outcome, as what is held and who has locked what, with the cases that led to it."""
        reached = [
            scene.in_reach(agent, scene.origin[agent], 2.5) if any(actions[agent, 3:]) else {None}
            for agent in self.agents
        ]
        return dict(
            self._handle(list(held), list(locked_by), actions, bodies)
            for bodies in itertools.product(*reached)
        )

    def _handle(self, held, locked_by, actions, reached):
        cases = []
        for agent, body, (grab, lock) in zip(self.agents, reached, actions[:, 3:], strict=True):
            thing = self.things.index(body) if body in self.things else None
            if lock and thing is not None:
                if locked_by[thing] == UNLOCKED:
                    locked_by[thing] = self.team(agent)
                    cases.append("locks a ramp" if body in self.ramps else "locks a box")
                elif locked_by[thing] == self.team(agent):
                    locked_by[thing] = UNLOCKED
                    cases.append("unlocks")
                else:
                    cases.append("cannot unlock")
            if grab and held[agent] is not None:
                held[agent] = None
                cases.append("lets go")
            elif grab and thing is not None:
                if locked_by[thing] == UNLOCKED:
                    cases.append("shares" if body in held else "grabs")
                    held[agent] = body
                else:
                    cases.append("cannot grab")
        return (tuple(held), tuple(locked_by)), cases

    def sight(self, scene, agent):
        """Whether the agent sees each other agent, box and ramp that is present."""
        targets = [b for b in range(self.things.stop) if b != agent and scene.shape[b] != NONE]
        offsets = scene.origin[targets] - scene.origin[agent]
        distances = np.linalg.norm(offsets, axis=1)
        hits = scene.cast(scene.origin[agent], offsets / distances[:, None], distances)
        ahead = offsets @ scene.axes[agent, :, 1]
        edges = distances * np.cos(np.radians(67.5))
        return {
            target: {within and body == target for within in at_least(*cone) for body in hit.bodies}
            for target, hit, *cone in zip(targets, hits, ahead, edges, strict=True)
        }

    def reward(self, scene, steps, agent, hiders_seen):
        """For the step after `steps` others."""
        if steps < PREPARATION:
            return 0
        strayed = abs(scene.origin[agent, :2]).max() >= 18
        return (1 if hiders_seen == (agent in self.seekers) else -1) - 10 * strayed

    def targets(self, agent):
        """The body in each of the observation's 16 places."""
        others = [other for other in self.agents if other != agent]
        return [*others, *[None] * (OTHERS - len(others)), *self.things]

    def observation(self, scene, state, steps, agent, seen):
        """The 142 ranges, given which of its `targets` the agent sees."""
        values = exactly(max(96 - steps, 0), agent in self.hiders, 1)
        for body, is_seen in zip(self.targets(agent), seen, strict=True):
            if (
                body is not None
                and scene.shape[body] != NONE
                and (is_seen or not self.blank_unseen)
            ):
                values += self._describe(scene, state, agent, body)
            else:
                values += exactly(0) * (7 if body in self.boxes else 5 if body in self.ramps else 4)
        lidar = scene.lidar(agent, scene.origin[agent])
        return values + exactly(*seen) + [hit.distance for hit in lidar]

    def _describe(self, scene, state, agent, body):
        offset = scene.in_axes_of(agent, scene.origin[body] - scene.origin[agent])
        velocity = state["agent_velocity" if body in self.agents else "body_velocity"][body]
        values = [about(value) for value in (*offset[:2], *scene.in_axes_of(agent, velocity)[:2])]
        if body in self.boxes:
            values += exactly(*scene.size[body, :2])
        if body in self.things:
            turn = scene.axes[agent] @ scene.axes[body].T
            # Yaw is ill-defined as the turn takes x towards the vertical.
            values.append(angle(yaw_of(turn), SLACK / 10 / max(np.hypot(*turn[:2, 0]), 1e-9)))
        return values


class Segment(NamedTuple):
    along_x: bool
    at: float
    start: float
    end: float

    @property
    def length(self):
        return self.end - self.start


def _cut(segments, index, where, width=0.0):
    whole = segments[index]
    # A gap can overhang the end of a very short wall. The piece there is then turned round.
    ends = sorted((whole.start, where - width / 2)), sorted((where + width / 2, whole.end))
    segments[index], second = (Segment(whole.along_x, whole.at, *pair) for pair in ends)
    segments.append(second)


def _put_gap(rng, segments, index, width):
    segment = segments[index]
    where = segment.start + width + rng.uniform(0.3, 0.7) * (segment.length - 2 * width)
    _cut(segments, index, where, width)


def _can_join(first, second, parallel):
    start, end = max(first.start, second.start), min(first.end, second.end)
    near, far = sorted((first.at, second.at))
    return (
        start < end
        and min(first.length, second.length) >= (0.3 if first.along_x else 0.5)
        and not any(
            near < other.at < far and max(other.start, start - 0.1) < min(other.end, end + 0.1)
            for other in parallel
        )
    )


def _partner(rng, segments, indices, place):
    """The original's search. Where it comes to the segment itself it tries the next instead, so
    unless it starts right after the segment, it never reaches the last of the others."""
    count = len(indices)
    start = place + 1 + rng.randrange(count - 1)
    for tried in range(start, start + count - 1):
        other = indices[(tried + (tried % count == place)) % count]
        if _can_join(segments[indices[place]], segments[other], [segments[i] for i in indices]):
            return other
    return None


def _split(rng, segments):
    for _ in range(6):
        along_x = rng.random() < 0.5
        indices = [i for i, segment in enumerate(segments) if segment.along_x == along_x]
        place = rng.randrange(len(indices))
        partner = _partner(rng, segments, indices, place)
        if partner is not None:
            near, far = sorted((indices[place], partner), key=lambda i: segments[i].at)
            start = max(segments[near].start, segments[far].start)
            end = min(segments[near].end, segments[far].end)
            where = start + rng.uniform(0.4, 0.6) * (end - start)
            segments.append(Segment(not along_x, where, segments[near].at, segments[far].at))
            _cut(segments, near, where)
            _cut(segments, far, where)
            _put_gap(rng, segments, len(segments) - 3, 0.1)
            return


def make_walls(rng):
    """Segments in the unit square, from a `random.Random`."""
    segments = [Segment(along_x, at, 0, 1) for at in (0, 1) for along_x in (True, False)]
    splits, openings = rng.randint(1, 5), rng.randint(4, 6)
    while splits or openings:
        if splits and (not openings or rng.random() < 0.5):
            splits -= 1
            _split(rng, segments)
        else:
            openings -= 1
            index = rng.randrange(len(segments))
            if segments[index].length > 0.6:
                _put_gap(rng, segments, index, 0.2)
    return segments
