"""BenchMARL's experiments run on our task, and get what the game gives."""

import json
import re
from pathlib import Path

import pytest
import torch
from benchmarl import algorithms, models
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Spec, Team
from gpu_pz.wrappers.benchmarl import BenchMARLTask
from tests.toy_games import echo, fair, nim, pantry, signpost, survivors

ENVS, STEPS = 4, 12
PAGE = Path(__file__).parents[2] / "docs" / "other-trainers.md"


class Keep(Callback):
    def on_batch_collected(self, batch):
        self.experiment.batches = [*getattr(self.experiment, "batches", []), batch.clone()]


def dials():
    """Each team's Dict is flat for BenchMARL, and the shorter one has no padding."""
    level = spaces.Box(0, 9, ())
    teams = [
        Team("narrow", ["narrow_0", "narrow_1"], spaces.Dict(level=level), spaces.Discrete(2)),
        Team(
            "wide", ["wide"], spaces.Dict(dial=spaces.Discrete(3), level=level), spaces.Discrete(3)
        ),
    ]
    rules = Path(__file__).with_name("dials.cuh")
    return Spec(name="dials", rules=rules, teams=teams, state={"dial": Field()}, time_limit=5)


def small_model(kind):
    model = getattr(models, f"{kind}Config").get_from_yaml()
    if kind == "Cnn":
        model.cnn_num_cells, model.cnn_paddings = [4], 1
    return model


def brief_run(task, algorithm, folder, model="Mlp", seed=0, **settings):
    config = ExperimentConfig.get_from_yaml()
    for kind in ("on", "off"):
        setattr(config, f"{kind}_policy_n_envs_per_worker", ENVS)
        setattr(config, f"{kind}_policy_collected_frames_per_batch", ENVS * STEPS)
    config.on_policy_n_minibatch_iters = config.off_policy_n_optimizer_steps = 2
    config.on_policy_minibatch_size = config.off_policy_train_batch_size = ENVS * STEPS
    config.off_policy_memory_size, config.max_n_frames = 1000, 2 * ENVS * STEPS
    config.evaluation_episodes, config.evaluation_interval = 2, ENVS * STEPS
    config.loggers, config.render, config.save_folder = [], False, str(folder)
    vars(config).update(settings)
    algorithm = getattr(algorithms, f"{algorithm}Config").get_from_yaml()
    experiment = Experiment(task, algorithm, small_model(model), seed, config, callbacks=[Keep()])
    experiment.run()
    return experiment


def evaluations(experiment):
    (path,) = experiment.folder_name.glob("*.json")
    ((run,),) = (
        seeds.values()
        for task in json.loads(path.read_text())["gpu_pz"].values()
        for seeds in task.values()
    )
    return [torch.tensor(step["return"]).mean() for name, step in run.items() if "step" in name]


@pytest.mark.parametrize("algorithm", ["masac", "maddpg"])
def test_the_example_learns(algorithm, run_script):
    """On the one-agent game, since the others take minutes to show a sure gain."""
    arguments = ("benchmarl_masac.py", "--algorithm", algorithm, "--steps")
    assert run_script(*arguments, 3200)["experiment"].group_map["agent"][-1] == "agent_2"
    experiment = run_script(*arguments, 32_000, "--game", "simple_v3")["experiment"]
    assert evaluations(experiment)[-1] > -20  # Standing still scores -33.


@pytest.mark.parametrize(
    ("game", "options", "algorithm", "model"),
    [
        ("simple_tag_v4", {"max_cycles": 5}, "Mappo", "Gru"),
        ("simple_tag_v4", {"max_cycles": 5}, "Masac", "Mlp"),
        ("overcooked_v0", {"horizon": 5}, "Ippo", "Cnn"),
        ("smax_v0", {"max_steps": 5}, "Qmix", "Gru"),
        ("hanabi_v5", {}, "Mappo", "Mlp"),
        (survivors(), {}, "Vdn", "Mlp"),
        (nim(), {}, "Iql", "Mlp"),
        (signpost(), {}, "Iql", "Mlp"),
        (dials(), {}, "Mappo", "Mlp"),
    ],
    ids=lambda value: getattr(value, "name", str(value)),
)
def test_an_experiment_collects_what_the_game_gives(game, options, algorithm, model, tmp_path):
    task = BenchMARLTask(game, options, evaluation_steps=STEPS)
    run = brief_run(task, algorithm, tmp_path, model, 3, off_policy_init_random_frames=ENVS * STEPS)
    assert all(weights.isfinite().all() for weights in run.policy.parameters())
    assert len(evaluations(run)) == 2

    native = gpu_pz.make(game, ENVS, device="cpu", arrays="torch", options=options)
    assert (run.state_spec is None) == (native.spec.global_state is None)
    before, data = native.reset(seed=3), torch.cat(run.batches, 1)
    assert data["next", "done"].any()
    for step in data.unbind(1):
        after = native.step(torch.cat([step[team, "action"] for team in native.teams], 1))
        terminal = after.terminated | (after.done[:, None] & ~after.truncated)
        if native.spec.finite_horizon:
            terminal |= after.truncated
        for team in native.teams:
            place, seen = native.team_slice(team), step[team, "observation"]
            assert seen.dtype == torch.float32
            assert seen.equal(before.obs[:, place, : seen.shape[2]].float())
            assert step["next", team, "reward"][..., 0].equal(after.reward[:, place])
            assert step["next", team, "terminated"][..., 0].equal(terminal[:, place])
        assert step["next", "terminated"][:, 0].equal(after.done & terminal.all(1))
        before = after


def test_an_experiment_is_reloaded_from_its_checkpoint_and_can_be_drawn(tmp_path):
    task = BenchMARLTask("simple_tag_v4", global_state=True)
    task.config["max_cycles"] = 5
    first = brief_run(task, "Mappo", tmp_path, checkpoint_at_end=True)
    (checkpoint,) = first.folder_name.glob("checkpoints/*.pt")
    again = Experiment.reload_from_file(str(checkpoint))
    assert (again.task, again.max_steps, again.state_spec["state"].shape) == (task, 5, (62,))
    assert all(map(torch.equal, first.policy.parameters(), again.policy.parameters()))
    data = again.test_env.reset()
    assert task.has_render(again.test_env)
    assert task.render_callback(again, again.test_env, data).shape == (700, 700, 3)


def test_the_bare_env_plays_alike_with_and_without_its_shortcuts_in_this_torchrl():
    build = BenchMARLTask(survivors()).get_env_fun(ENVS, False, 0, "cpu")
    quick, plain = build(), build()
    plain.__class__ = type("Unhurried", (type(plain),), {})
    ours, theirs = (env.rollout(STEPS, break_when_any_done=False) for env in (quick, plain))
    torch.testing.assert_close(ours.to_dict(), theirs.to_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simple_tag"], "Unknown environment"),
        (["simple_tag_v4", {"max_cycle": 5}], "Did you mean 'max_cycles'"),
        ([nim()], "no time limit. Pass evaluation_steps"),
        ([survivors(), {"wage": 2}], "A Spec takes no options"),
        ([echo()], "takes Discrete or Box actions"),
        ([pantry()], "takes Discrete or Box actions"),
        ([fair()], "of one kind for all teams"),
    ],
)
def test_a_bad_task_is_refused_by_name(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        BenchMARLTask(*arguments)


def test_an_algorithm_for_the_other_kind_of_action_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not compatible"):
        brief_run(BenchMARLTask("simple_tag_v4"), "Maddpg", tmp_path)
    with pytest.raises(ValueError, match="has no continuous actions"):
        BenchMARLTask("simple_tag_v4").get_env_fun(2, True, 0, "cpu")


def test_the_manuals_page_runs(run_script, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    (tmp_path / "page.py").write_text("\n".join(blocks))
    assert run_script(tmp_path / "page.py")["experiment"].total_frames == 6400
