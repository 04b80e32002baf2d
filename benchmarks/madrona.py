"""Times Escape Room and Hide and Seek beside MuJoCo on one core, in env-steps a second.

python benchmarks/madrona.py

MuJoCo is given the very levels that gpu_pz plays, and the same actions. It does only their physics
and lidar: no grabs, locks, doors, preparation, sight lines, rewards, observations or new levels.
It steps one level at a time, and the time of the Python around its calls is left out.
"""

import dataclasses
import itertools
import time

import mujoco
import numpy as np

import gpu_pz
from gpu_pz.rigid_bodies import Shape

LEVELS, TURNS = 64, 4
SUBSTEPS, RAYS, LIDAR_RANGE = 4, 30, 200
# About the centre of mass, for a size of 1.
WEDGE_CORNERS = [(x, y / 3, z / 3) for x in (-0.5, 0.5) for y, z in [(-2, -1), (1, -1), (1, 2)]]
_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
FAN = np.c_[np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES].ravel()


@dataclasses.dataclass(frozen=True)
class Game:
    name: str
    step_seconds: float

    def pushes(self, actions):
        """Forces and torques, shaped [agent, 4]. They are random, so their axes do not matter."""
        if self.name == "hide_and_seek_v0":
            return (actions[:, [0, 1, 0, 2]] - 5) * [96, 96, 0, 32]
        force, bearing = actions[:, 0] * 1000 / 3, actions[:, 1] * np.pi / 4
        turn = (actions[:, 2] - 2) * 160
        return np.c_[force * np.sin(bearing), force * np.cos(bearing), 0 * force, turn]


GAMES = (Game("escape_room_v0", 0.04), Game("hide_and_seek_v0", 1 / 30))


def model_of(game, level, asleep):
    """The agents come first. Each has four joints, and no friction, which is MuJoCo's cheapest."""
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.gravity = game.step_seconds / SUBSTEPS, [0, 0, -9.8]
    spec.option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_SLEEP) * asleep
    for body in np.flatnonzero(level["body_shape"]):
        shape, size = level["body_shape"][body], level["body_size"][body]
        pose = {"pos": level["body_position"][body], "quat": level["body_orientation"][body]}
        moves = body < len(level["body_mass"])
        frame = spec.worldbody.add_body(**pose) if moves else spec.worldbody
        geom = frame.add_geom(friction=[0.5, 0, 0], **{} if moves else pose)
        if shape == Shape.FLOOR:
            geom.type, geom.size = mujoco.mjtGeom.mjGEOM_PLANE, [0, 0, 1]
        elif shape == Shape.WEDGE:
            mesh = spec.add_mesh(name=f"wedge {body}", uservert=(WEDGE_CORNERS * size).ravel())
            geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, mesh.name
        else:
            geom.type, geom.size = mujoco.mjtGeom.mjGEOM_BOX, size / 2
        if moves:
            geom.mass = level["body_mass"][body]
        if moves and level["body_upright"][body]:
            geom.condim = geom.priority = 1
            for axis in np.eye(3):
                frame.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
            frame.add_joint(axis=[0, 0, 1])
        elif moves:
            frame.add_freejoint()
    return spec.compile()


def mujoco_seconds(game, level, actions, asleep):
    model = model_of(game, level, asleep)
    data, agents = mujoco.MjData(model), actions.shape[1]
    bodies, distances, seconds = np.zeros(RAYS, np.int32), np.zeros(RAYS), 0.0
    for chosen in actions:
        data.qfrc_applied[: 4 * agents] = game.pushes(chosen).ravel()
        eyes = [*enumerate(data.xpos[1 : agents + 1], 1)]
        start = time.thread_time()
        mujoco.mj_step(model, data, SUBSTEPS)
        for own, eye in eyes:
            mujoco.mj_multiRay(
                model, data, eye, FAN, None, 1, own, bodies, distances, None, RAYS, LIDAR_RANGE
            )
        seconds += time.thread_time() - start
        speeds = data.qvel[: 4 * agents].reshape(agents, 4)
        speeds[:] = np.minimum(speeds, 0) * [0, 0, 1, 0]
    assert not data.warning.number.any(), "MuJoCo's simulation was unstable"
    return seconds


def own_seconds(env, actions, awake):
    """An episode, with the reset at its end."""
    out, still_for = env.reset(seed=0), env.state["body_still_for"]
    start = time.thread_time()
    for chosen in actions:
        if awake:
            still_for[:] = 0
        env.step(chosen, out=out)
    return time.thread_time() - start


def beside_mujoco(game):
    """The two take turns, so that a change in the machine's speed falls on both."""
    env = gpu_pz.make(game.name, LEVELS, device="cpu", num_threads=1, arrays="numpy")
    env.reset(seed=0)
    levels = {name: np.array(values) for name, values in env.state.items()}
    actions = np.array([env.sample_actions() for _ in range(env.spec.time_limit)])
    seconds = np.zeros((2, 2))  # Ours and MuJoCo's, by whether bodies are kept awake.
    for index, awake in itertools.product(range(LEVELS), (0, 1)):
        level = {name: values[index] for name, values in levels.items()}
        seconds[1, awake] += mujoco_seconds(game, level, actions[:, index], asleep=not awake)
        if index % (LEVELS // TURNS) == 0:
            seconds[0, awake] += own_seconds(env, actions, awake) / TURNS
    ours, theirs = LEVELS * len(actions) / seconds
    for sleepers, own, other in [("Ours", 0, 1), ("Neither", 1, 1), ("Both", 0, 0)]:
        rates = f"{ours[own]:,.0f} | {theirs[other]:,.0f} | {ours[own] / theirs[other]:.1f}"
        print(f"| {game.name} | {sleepers} | {rates} |", flush=True)


def main():
    columns = ["Game", "Whose bodies may sleep", "gpu_pz", f"MuJoCo {mujoco.__version__}", "Ratio"]
    print("|", " | ".join(columns), "|\n|" + "---|" * len(columns))
    for game in GAMES:
        beside_mujoco(game)


if __name__ == "__main__":
    main()
