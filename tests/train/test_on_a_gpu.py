"""On a GPU an iteration is one graph that the host never waits for, and it trains as a CPU does."""

import dataclasses
import weakref

import pytest

from gpu_pz import Score
from gpu_pz._statistics import program
from gpu_pz.train import Trainer, _ranks, train
from tests.cuda.test_sanitized_kernels import keep_launches
from tests.cuda.tools import sanitizers
from tests.toy_games import echo, nim, spot, survivors
from tests.train.brief import BRIEF, brief, weights
from tests.train.runs import cohort_of, to_the_end
from tests.train.test_fronts import small


def launches_of_an_iteration(fake_gpu, cohort):
    for _ in "warm-up", "capture":
        cohort.advance()
    with fake_gpu.counting() as counts:
        cohort.advance()
    assert (counts.launches, counts.waits) == ({}, {})
    (graph,) = counts.replays
    return graph


@pytest.mark.fake_gpu
def test_default_ppo_on_simple_spread_is_one_graph_of_under_1200_launches(fake_gpu):
    cohort = cohort_of("simple_spread_v4", [(0, {}), (1, {})], device="cuda:0")
    launches = launches_of_an_iteration(fake_gpu, cohort)
    # A card would make two launches for each of these.
    assert launches.total() + launches["baddbmm"] < 1200


@pytest.mark.fake_gpu
@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (nim(), {"critic": "central"}),
        (echo(continuous=True), {}),
        (survivors(), {"anneal": {"wage": (2, 0)}, "opponents": {"runners": "random"}}),
        (survivors(), {"network": "gru"}),
        (dataclasses.replace(survivors(), score=Score("moves", "played")), {}),
    ],
    ids=["central", "continuous", "annealed", "gru", "scored"],
)
def test_launches_do_not_grow_with_the_runs(game, settings, fake_gpu):
    def launches(runs):
        each = [(seed, {"clip": 0.1 * (1 + seed)}) for seed in range(runs)]
        cohort = cohort_of(game, each, **BRIEF | settings | {"device": "cuda:1"})
        return launches_of_an_iteration(fake_gpu, cohort)

    assert launches(2) == launches(7)


@pytest.mark.fake_gpu
@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (nim(), brief("vtrace", critic="central")),
        (survivors(), brief("qmix", opponents={"runner_1": "random"})),
        (spot(side=4), brief("dqn", network="conv_gru")),
        (nim(), brief(network=small, policies="agent")),
        (spot(), brief("vtrace", network="centred_conv", precision="bfloat16")),
    ],
    ids=["vtrace", "qmix", "dqn", "own module", "frames"],
)
def test_every_algorithm_is_one_graph_that_does_not_grow_with_the_runs(game, settings, fake_gpu):
    def launches(runs):
        each = [(seed, {}) for seed in range(runs)]
        cohort = cohort_of(game, each, **settings | {"device": "cuda:1"})
        return launches_of_an_iteration(fake_gpu, cohort)

    assert launches(2) == launches(5)


@pytest.mark.fake_gpu
def test_a_pool_plays_inside_the_graph(fake_gpu):
    pool = [Trainer(nim(), network=network, **BRIEF).policy for network in ("mlp", "gru")]
    settings = BRIEF | {"device": "cuda:0", "opponents": {"player_1": [*pool, "random"]}}
    assert launches_of_an_iteration(fake_gpu, cohort_of(nim(), [(0, {})], **settings))["argmax"]


@pytest.mark.fake_gpu
def test_train_fetches_figures_only_when_it_logs_them(fake_gpu, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.loop._SECONDS_BETWEEN_LOOKS", 1e9)
    settings = BRIEF | {"total_steps": 31 * 64, "rollout_steps": 2, "num_envs": 32}
    with fake_gpu.counting() as counts:
        results = train(nim(), seeds=2, episodes=2, **settings | {"device": "cuda:0"})
    assert [len(run.history) for run in results.runs] == [31, 31]
    assert len(counts.replays) == 30
    # After 1, 2, 4, 8 and 16 updates.
    assert [n for cause, n in counts.waits.items() if "(tolist) at figures.py" in cause] == [5]


@pytest.mark.fake_gpu
def test_updates_that_are_queued_ahead_stop_short_of_an_evaluation(fake_gpu, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.loop._SECONDS_BETWEEN_LOOKS", 1e9)
    settings = BRIEF | {"total_steps": 12 * 64, "rollout_steps": 2, "num_envs": 32}
    watch = {"eval_every": 5 * 64, "eval_episodes": 2, "episodes": 2}
    (run,) = train(nim(), **watch, **settings | {"device": "cuda:0"}).runs
    assert [row["steps"] // 64 for row in run.history if "eval/return/players" in row] == [
        5,
        10,
        12,
    ]


@pytest.mark.fake_gpu
@pytest.mark.parametrize("ending", ["its loop is left", "the process exits"])
def test_no_graph_is_left_for_a_process_group_to_wait_for(ending, fake_gpu, monkeypatch):
    monkeypatch.setattr(_ranks, "joined", lambda: True)
    monkeypatch.setattr(_ranks, "_together", lambda: False)
    trainer = Trainer(nim(), **BRIEF | {"device": "cuda:0"})
    updates = iter(trainer)
    next(updates), next(updates)
    graph, left = weakref.ref(trainer._cohort.replayer._graph), []
    monkeypatch.setattr(_ranks.dist, "destroy_process_group", lambda: left.append(graph()))
    if ending == "its loop is left":
        updates.close()
        _ranks.dist.destroy_process_group()
    else:
        _ranks._leave()
    assert left == [None]
    assert [figures["steps"] for figures in trainer] == [192, 256]


@pytest.mark.fake_gpu
@pytest.mark.parametrize("sanitizer", sanitizers.SANITIZERS)
def test_the_sanitizers_find_nothing_in_the_trainers_kernels(sanitizer, fake_gpu):
    settings = BRIEF | {"device": "cuda:0", "num_envs": 67, "minibatches": 3}
    cohort = cohort_of(nim(), [(0, {}), (1, {})], critic="central", **settings)
    kept = keep_launches(fake_gpu)
    cohort.advance()
    cohort.ledger.fetch()
    launches = [launch for launch in kept if launch.name != "gpz_step"]
    names = {*program._FAMILIES["runs"], *program._FAMILIES["heads"]}
    assert {launch.name for launch in launches} == {f"gpz_{name}" for name in names}
    for source in {launch.source for launch in launches}:
        sanitizers.replay([launch for launch in launches if launch.source == source], sanitizer)


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (nim(), {"critic": "central"}),
        (echo(), {}),
        (echo(continuous=True), {}),
        (survivors(), {"anneal": {"wage": (2, 0)}}),
        ("simple_tag_v4", {"policies": "shared"}),
    ],
    ids=["central", "multi-discrete", "continuous", "annealed", "shared"],
)
def test_runs_on_a_gpu_are_the_cpus_up_to_rounding(game, settings, gpu):
    each = [(3, {}), (4, {"gamma": 0.5, "learning_rate": 0.01})]
    there, here = (
        to_the_end(cohort_of(game, each, **BRIEF | settings | {"device": device}))
        for device in (gpu, "cpu")
    )
    for run in (0, 1):
        for found, expected in zip(
            *(own.ledger.histories[run] for own in (there, here)), strict=True
        ):
            assert found == pytest.approx(expected, rel=1e-3, abs=1e-4)
        assert weights(there.policy(run)) == pytest.approx(weights(here.policy(run)), abs=1e-3)
