import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from gpu_pz._timestep import flatten
from gpu_pz.train import Trainer
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.fused_cases import on_torch

GAMES = pytest.mark.parametrize(
    ("game", "opponents"),
    [(nim(), {}), (echo(), {}), (echo(continuous=True), {}), (survivors(), {"keeper": "random"})],
    ids=["masks", "multi-discrete", "continuous", "random opponent"],
)


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.seen.add(operation)
        return operation(*args, **kwargs or {})


def cannot_be_captured(operation):
    """It reads a value on the host, has a shape that depends on one, draws, or uploads."""
    tags = torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape
    tags += (torch.Tag.nondeterministic_seeded,)
    return operation is torch.ops.aten.lift_fresh.default or bool(set(tags) & set(operation.tags))


@pytest.mark.parametrize(
    "wait",
    [
        lambda x: x[0].item(),
        lambda x: x[x > 0],
        lambda x: torch.tensor([1.0]),
        lambda x: torch.distributions.Categorical(logits=x, validate_args=True),
    ],
)
def test_the_check_for_host_waits_notices_them(wait):
    with Operations() as operations:
        wait(torch.ones(3))
    assert any(map(cannot_be_captured, operations.seen))


@GAMES
def test_nothing_in_an_iteration_waits_for_the_host(game, opponents):
    cohort = Trainer(game, opponents=opponents, **BRIEF)._cohort
    with on_torch(), Operations() as operations:
        cohort.advance()
    assert torch.ops.aten.linalg_vector_norm.default in operations.seen
    assert list(filter(cannot_be_captured, operations.seen)) == []


def test_all_that_a_captured_iteration_reads_and_writes_stays_in_place():
    trainer = Trainer(survivors(), anneal={"wage": (1, 0)}, **BRIEF)

    def addresses():
        rollout = trainer._cohort.rollout
        arrays = [*flatten(rollout.buffer).values(), rollout.actions, rollout.log_probs]
        arrays += [*rollout._noise, trainer.env.params["wage"]]
        for learner in trainer._cohort.learners:
            arrays += learner.state_dict().values()
        return [array.data_ptr() for array in arrays]

    before = addresses()
    finished(trainer)
    assert addresses() == before


@GAMES
def test_the_buffer_holds_what_the_env_gives_for_the_recorded_actions(game, opponents, device):
    trainer = Trainer(game, opponents=opponents, seed=3, **BRIEF | {"device": device})
    twin = trainer.policy.make_env(BRIEF["num_envs"], device=device, arrays="torch", final_obs=True)
    latest = twin.reset(seed=3)
    for _ in trainer:
        rollout = trainer._cohort.rollout
        assert torch.equal(rollout.before.obs[0], latest.obs)
        expected = twin.rollout(rollout.actions)
        torch.testing.assert_close(flatten(rollout.after), flatten(expected), atol=0, rtol=0)
        latest = expected[-1]


@GAMES
def test_a_replayed_graph_trains_as_plain_iterations_do(game, opponents, gpu):
    replayed, plain = (Trainer(game, opponents=opponents, **BRIEF | {"device": gpu}) for _ in "ab")
    plain._cohort.replayer = lambda work: work()
    for found, expected in zip(replayed, plain, strict=True):
        assert found == pytest.approx(expected, abs=1e-4)
    assert weights(replayed.policy) == pytest.approx(weights(plain.policy), abs=1e-4)
    assert replayed._cohort.replayer._graph is not None

    torch.cuda.set_sync_debug_mode("error")
    try:
        plain._cohort.advance()
    finally:
        torch.cuda.set_sync_debug_mode("default")
