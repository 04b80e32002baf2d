"""What each process of test_distributed.py runs. It writes what it saw into a given folder."""

import json
import os
import sys
from pathlib import Path

import torch

from gpu_pz.train import Policy, Trainer, train
from gpu_pz.train._algorithms.adam import Adam
from tests.toy_games import survivors
from tests.train.brief import BRIEF, finished, weights

folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
settings = BRIEF | {"total_steps": 512}

unbroken, resumed = (Trainer(survivors(), **settings) for _ in "ab")
first_observations = unbroken._cohort.rollout.buffer[-1].obs.tolist()
next(iter(unbroken))
after = unbroken._cohort.rollout.after
first_lengths = after.episode_length[after.done].tolist()
unbroken.save(folder / "early.pt")
torch.distributed.barrier()
resumed.restore(folder / "early.pt")
whole = train(survivors(), out=folder / "run", episodes=4, **settings).runs[0]
torch.distributed.barrier()

# Runs that were begun together go on together, as a cohort that spans the ranks.
second = finished(Trainer(survivors(), seed=1, **settings))
pair = train(survivors(), seeds=3, out=folder / "run", resume=True, episodes=4, device="cpu").runs

remembering, reminded = (Trainer(survivors(), network="gru", **settings) for _ in "ab")
next(iter(remembering))
remembering.save(folder / "gru.pt")
torch.distributed.barrier()
reminded.restore(folder / "gru.pt")

# A first step of Adam keeps a tenth of the gradient.
adam = Adam(parameters := torch.zeros(1, 2))
adam.gradient[0] = torch.tensor([2.0 + 4 * rank, 1.0])
adam.step(parameters, torch.ones(1), torch.tensor([100.0]))

shared = train(survivors(), seeds=3, out=folder / "shared", episodes=4, **settings)
longer = train(survivors(), out=folder / "shared", resume=True, total_steps=576, device="cpu")

# A lone run spans the ranks, which must stop together.
watched = {"eval_every": 256, "eval_episodes": 2, "keep_every": 128, "target": -99, "episodes": 4}
(stopped,) = train(survivors(), out=folder / "stopped", **watched, **settings).runs

seen = {
    "stopped": [stopped.history, [path.name for path in stopped.kept]],
    "first_observations": first_observations,
    "first_lengths": first_lengths,
    "history": finished(unbroken).history,
    "weights": weights(unbroken.policy),
    "resumed": weights(finished(resumed).policy),
    "saved": weights(Policy.load(whole.checkpoint)),
    "second": [second.history, weights(second.policy)],
    "second in a cohort": [pair[1].history, weights(pair[1].policy)],
    "gru": [weights(finished(own).policy) for own in (remembering, reminded)],
    "gradients": (10 * adam.mean[0]).tolist(),
    "shared": [weights(run.policy) for run in shared.runs],
    "lengthened": [(run.seed, len(run.history)) for run in longer.runs],
}
(folder / f"{rank}.json").write_text(json.dumps(seen))
