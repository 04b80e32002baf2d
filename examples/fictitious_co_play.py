"""Fictitious co-play in Overcooked's Coordination Ring.

A chef learns beside a frozen population of self-play chefs, each at several stages of its training.
It is then scored with chefs that it has never met, and so are the population's own.
"""

import argparse
import statistics
import tempfile

from gpu_pz.train import evaluate, train

GAME, KITCHEN = "overcooked_v0", {"layout": "coordination_ring", "old_dynamics": True}
# Short runs do better with more updates, and larger ones, than the game's own settings give.
SETTINGS = {"num_envs": 128, "learning_rate": 4e-3}


def main(steps=1_000_000, partners=8, strangers=4, episodes=200):
    how = {"options": KITCHEN, "total_steps": steps, "episodes": episodes, **SETTINGS}
    with tempfile.TemporaryDirectory() as out:
        # Kept at the start, halfway and at the end.
        population = train(GAME, seeds=partners, keep_every=steps // 2, out=out, **how)
        pool = [stage for run in population.runs for stage in run.kept]
        longer = how | {"total_steps": 8 * steps}
        (response,) = train(GAME, opponents={"agent_1": pool}, **longer).runs
    held_out = [run.policy for run in train(GAME, seed=partners, seeds=strangers, **how).runs]

    def with_strangers(run):
        """The mean over the strangers, each of whom takes the second seat in turn."""
        each = (evaluate(run.policy, opponents={"agent_1": x}, episodes=episodes) for x in held_out)
        return statistics.fmean(result.scores["agent"].mean for result in each)

    self_play = list(map(with_strangers, population.runs))
    print("Sparse return, at 20 a soup")
    print(f"Self-play, with itself: {population.scores['agent'].mean:.1f}")
    print(f"Self-play, with held-out partners: {statistics.fmean(self_play):.1f}", end=" ")
    print(f"(its seeds score from {min(self_play):.1f} to {max(self_play):.1f})")
    print(f"Fictitious co-play, with held-out partners: {with_strangers(response):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="of each self-play run")
    main(parser.parse_args().steps)
