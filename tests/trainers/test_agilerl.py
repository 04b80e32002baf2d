"""AgileRL learns from a batch."""


def test_maddpg_trains_agents_whose_spaces_differ(run_script):
    agent = run_script("agilerl_maddpg.py", "--steps", 12_800)["agent"]
    assert (agent.agent_ids, agent.steps) == (["listener_0", "speaker_0"], 12_800)
    assert all(weights.isfinite().all() for weights in agent.actors.parameters())


def test_maddpg_learns_to_reach_a_landmark(run_script):
    names = run_script("agilerl_maddpg.py", "--game", "simple_v3")
    assert names["after"] > -20 > names["before"]
