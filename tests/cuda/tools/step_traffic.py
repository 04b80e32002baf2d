"""What one step of a game moves through memory, measured on the stub driver."""

from dataclasses import dataclass

from gpu_pz._codegen.schema import total_bytes
from gpu_pz._timestep import flatten
from gpu_pz.testing._timing import bytes_a_step

from . import games, traffic

# The episode's totals and whether it has ended: not the game's state, but read and written too.
_BOOKKEEPING = ("engine.steps", "engine.returns", "engine.finished")


@dataclass(frozen=True)
class StepTraffic:
    """`needed` is the bytes that the step must move; `arrays` has each array's `Traffic`.

    `in_place` has the part of `needed` for each array that the rules use where it lies.
    """

    num_envs: int
    needed: int
    arrays: dict
    in_place: dict

    def total(self, measure):
        return sum(getattr(counted, measure) for counted in self.arrays.values())

    def requested_by_the_engine(self):
        """As a multiple of what its own copies need. Rules may come back to a field in place."""
        copied = (counted for name, counted in self.arrays.items() if name not in self.in_place)
        needed = self.needed - sum(self.in_place.values())
        return sum(counted.requested for counted in copied) / needed


def measure(driver, game):
    """Leaves out the tables and shared parameters, which stay in the cache."""
    with games.make(game, 1, device="cuda") as env:
        num_envs = max(env._program.tiling.cuda_lanes, traffic.SECTOR)
    with games.make(game, num_envs, device="cuda") as env:
        out = env.reset(seed=0)
        actions = env.sample_actions()
        env.synchronize()
        recorded = []
        driver.run = lambda launch: recorded.append(launch.run(record=True))
        env.step(actions, out)
        driver.finish()
        driver.forget()

        storage = env._runner().storage
        stored = {key: storage.view(key) for key, item in storage.items.items() if item.per_env}
        arrays = {f"stored {key}": array for key, array in stored.items()}
        arrays.update(flatten(out), actions=actions)
        bookkeeping = total_bytes([storage.items[key].field for key in _BOOKKEEPING])
        (accesses,) = recorded
        return StepTraffic(
            num_envs=num_envs,
            needed=num_envs * (bytes_a_step(env) + 2 * bookkeeping),
            arrays={
                name: traffic.count(traffic.within(accesses, array.data.ptr, array.data.mem.size))
                for name, array in arrays.items()
            },
            in_place={
                f"stored {key}": 2 * array.nbytes
                for key, array in stored.items()
                if storage.items[key].field.in_place
            },
        )
