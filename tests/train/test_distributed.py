import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpu_pz
from gpu_pz.train import Trainer
from tests.toy_games import survivors
from tests.train.brief import BRIEF, finished, weights


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    launch = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    subprocess.run(
        [sys.executable, *launch.split(), "-m", "tests.train.each_rank", folder],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback},
        check=True,
        timeout=400,
    )
    return folder


@pytest.fixture(scope="module")
def ranks(folder):
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


def test_the_ranks_play_the_two_halves_of_one_batch(ranks):
    whole = gpu_pz.make(survivors(), 2 * BRIEF["num_envs"], device="cpu").reset(seed=0)
    assert ranks[0]["first_observations"] + ranks[1]["first_observations"] == whole.obs.tolist()


def test_the_ranks_average_their_gradients_and_keep_one_policy(ranks):
    assert ranks[0]["gradients"] == ranks[1]["gradients"] == pytest.approx([4, 1])
    assert ranks[0]["weights"] == ranks[1]["weights"]


def test_the_figures_count_every_rank(ranks):
    history = ranks[0]["history"]
    assert history == ranks[1]["history"]
    assert [figures["steps"] for figures in history] == [128, 256, 384, 512]
    lengths = ranks[0]["first_lengths"] + ranks[1]["first_lengths"]
    assert history[0]["episode_length"] == pytest.approx(np.mean(lengths))


def test_the_ranks_resume_exactly_and_only_the_first_logs(ranks, folder):
    for rank in ranks:
        assert rank["resumed"] == rank["saved"] == rank["weights"]
        assert rank["gru"][0] == rank["gru"][1]
    assert len(list(folder.glob("run/seed_1/events.*"))) == 1


def test_a_run_that_spans_the_ranks_is_the_same_beside_another(ranks):
    for rank in ranks:
        assert rank["second in a cohort"] == rank["second"]


def test_the_ranks_reach_a_target_together(ranks):
    history, kept = ranks[0]["stopped"]
    assert ranks[1]["stopped"] == [history, kept]
    assert ["eval/return/keeper" in figures for figures in history] == [False, True]
    assert kept == ["step_0.pt", "step_128.pt", "step_256.pt"]


def test_a_run_resumes_only_with_as_many_ranks(folder):
    with pytest.raises(ValueError, match="with ranks 2, not 1"):
        Trainer(survivors(), **BRIEF).restore(folder / "early.pt")


def test_several_runs_are_shared_out_and_every_rank_gets_them_all(ranks):
    alone = [Trainer(survivors(), seed=seed, **BRIEF | {"total_steps": 512}) for seed in range(3)]
    for rank in ranks:
        for found, trainer in zip(rank["shared"], alone, strict=True):
            assert found == pytest.approx(weights(finished(trainer).policy), abs=1e-5)
        assert rank["lengthened"] == [[0, 9], [1, 9], [2, 9]]
