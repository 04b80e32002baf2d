"""A policy trained here scores the same in the original. This also runs benchmarks/learning.py."""

from benchmarks import learning
from gpu_pz.train import Trainer
from tests.train.brief import BRIEF, finished


def test_chefs_reach_200_on_cramped_room_and_serve_as_much_in_overcooked_ai(monkeypatch):
    monkeypatch.setattr(learning, "EPISODES", 100)
    monkeypatch.setitem(learning.EPISODES_IN_THE_ORIGINAL, "overcooked_v0", 1)
    result = learning.measure("cramped_room", device="cpu", originals=True)
    assert result["steps"] < 2_000_000
    assert result["trained"]["agent"]["mean"] > 190 > 10 > result["random"]["agent"]["mean"]
    assert result["originals"]["original"] == result["originals"]["here"]
    assert result["originals"]["original"]["mean"] >= 100


def test_a_simple_tag_policy_plays_the_same_episodes_in_mpe2():
    policy = finished(Trainer("simple_tag_v4", **BRIEF)).policy
    result = learning.in_the_original(policy, episodes=40)
    assert result["equal_episodes"] == 40
    assert result["original"]["mean"] > 0
