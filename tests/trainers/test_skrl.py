"""skrl learns from a batch."""


def test_mappo_learns_to_spread(run_script):
    names = run_script("skrl_mappo.py", "--steps", 320_000)
    assert names["env"].num_envs == 256
    assert names["after"] > names["before"] + 4
