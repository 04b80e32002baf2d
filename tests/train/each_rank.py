"""What each process of test_distributed.py runs. It writes what it saw into a given folder."""

import json
import os
import sys
from pathlib import Path

import torch

from gpu_pz.train import Policy, Trainer, _ranks, train
from tests.toy_games import survivors
from tests.train.brief import BRIEF, finished, weights

folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
settings = BRIEF | {"total_steps": 512}

unbroken, resumed = (Trainer(survivors(), **settings) for _ in "ab")
first_observations = unbroken._rollout.buffer[-1].obs.tolist()
next(iter(unbroken))
after = unbroken._rollout.after
first_lengths = after.episode_length[after.done].tolist()
unbroken.save(folder / "early.pt")
torch.distributed.barrier()
resumed.restore(folder / "early.pt")
whole = train(survivors(), out=folder / "run", episodes=4, **settings).runs[0]
torch.distributed.barrier()

layer = torch.nn.Linear(1, 1)
layer(torch.tensor([2.0 + 4 * rank])).sum().backward()
_ranks.average_gradients(layer)

seen = {
    "first_observations": first_observations,
    "first_lengths": first_lengths,
    "history": finished(unbroken).history,
    "weights": weights(unbroken.policy),
    "resumed": weights(finished(resumed).policy),
    "saved": weights(Policy.load(whole.checkpoint)),
    "gradients": [layer.weight.grad.item(), layer.bias.grad.item()],
}
(folder / f"{rank}.json").write_text(json.dumps(seen))
