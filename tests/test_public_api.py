"""What programs are written against. It may gain entries; none may go or change."""

import functools
import importlib
import inspect
import pkgutil
import re

import gymnasium
import pytest
import typer

import gpu_pz
from gpu_pz import _cli, _registry
from tests.helpers import make

# A default of `...` is one that has no literal.
SIGNATURES = """
make(id_or_spec, num_envs=1, *, device='auto', arrays=None, autoreset='same_step', final_obs=False,
    global_state=False, per_env=(), first_env=0, num_threads=None, options=None, **more_options)
load(path, device='auto', *, arrays=None, num_threads=None, spec=None)
register(id, factory)
list_envs()
spec(id, /, **options)
default_options(id)
resolve_device(device='auto', arrays=None)
make_single(id_or_spec, **arguments)
on_device(device)
to_numpy(value)
options.whole_number(name, value, low=0, high=2147483647)
options.real_number(name, value, low=-1e999, high=1e999)
options.flag(name, value)
options.step_limit(name, value)
options.one_of(what, value, known)
options.unknown_name(what, name, known)
rigid_bodies.Bodies(moving, static=1, joints=0, contacts=None)
drawing.mix(first, second, share)
drawing.faded(color, opacity)
drawing.Canvas(size, window=None, background=...)
drawing.Canvas.circle(self, center, radius, fill=None, *, outline=None, width=0)
drawing.Canvas.ellipse(self, center, radii, fill=None, *, outline=None, width=0)
drawing.Canvas.rectangle(self, corner, opposite, fill=None, *, radius=0, outline=None, width=0)
drawing.Canvas.polygon(self, points, fill=None, *, outline=None, width=0)
drawing.Canvas.line(self, points, color, width=0)
drawing.Canvas.arc(self, center, radius, start, end, color, width=0)
drawing.Canvas.text(self, position, text, size, color=..., *, anchor='mm', bold=False)
drawing.Canvas.pixels(self)
record_episode(env, path, policy=None, *, seed=None, index=0, max_steps=1000, fps=None)
TimeStep(*, obs, alive, acting, action_mask=None, global_state=None, reward, terminated, truncated,
    done, final_obs=None, final_global_state=None, episode_return, episode_length, info=...)
Spec(*, name, rules, teams, state=..., constants=..., params=..., tables=..., info=..., scratch=...,
    time_limit=None, last_step='both', agents_leave=False, agents_wait=False, action_mask=None,
    global_state=None, backgrounds=None, cooperative=False, reset_options=...,
    check_reset_options=None, check_state=None, draw=None, render_fps=10, default_seed=None,
    saved_options=..., training=..., finite_horizon=False, score=None, keys=None,
    board_game=False, serial=False, follow_up=False)
Score(name, info=None, summed=False)
Team(name, agents, observation_space, action_space)
Field(shape=(), dtype=..., low=None, high=None, in_place=False, persistent=False)
Param(value, low=None, high=None, added_later=False, single=None)
testing.check_env(spec, reference=None, *, steps=100, seed=0, tolerance=1e-05, cuda=True,
    timeout=10.0)
testing.compare(port, original, *, episodes=20, max_steps=1000, seed=0, tolerance=1e-05,
    policy=None, obey_masks=False, sync=None, sync_every_step=False, ignore=())
Env.reset(self, *, seed=None, mask=None, options=None, out=None)
Env.step(self, actions, out=None)
Env.rollout(self, actions, out=None)
Env.sample_actions(self, out=None)
Env.empty(self, steps=None)
Env.observation_space(self, agent)
Env.action_space(self, agent)
Env.flat_observation_space(self, agent)
Env.as_observation(self, agent, rows)
Env.team_slice(self, name)
Env.observe(self)
Env.asarray(self, values, shape=None, *, name='values')
Env.check_action(self, agent, action, action_mask=None)
Env.snapshot(self)
Env.restore(self, snapshot)
Env.save(self, path)
Env.copy_state(self, src, dst, rng=False, *, source=None)
Env.render(self, index=0)
Env.synchronize(self)
Env.close(self)
wrappers.AECEnv(id_or_spec, **arguments)
wrappers.BatchedParallelEnv(id_or_spec, num_envs=1, *, render_mode=None, **arguments)
wrappers.GpuVectorEnv(id_or_spec, num_envs=1, *, autoreset_mode=None, team=None, opponents=None,
    render_mode=None, render_index=None, **settings)
wrappers.NormalizeObservation(env, epsilon=1e-08)
wrappers.NormalizeReward(env, gamma=0.99, epsilon=1e-08)
wrappers.ParallelEnv(id_or_spec, *, render_mode=None, **arguments)
wrappers.RecordEpisodeStatistics(env, buffer_length=100, stats_key='episode')
wrappers.GpuVectorEnv.reset(self, *, seed=None, options=None)
wrappers.GpuVectorEnv.step(self, actions)
wrappers.BatchedParallelEnv.reset(self, seed=None, options=None)
wrappers.BatchedParallelEnv.step(self, actions)
wrappers.sb3.SB3VecEnv(id_or_spec, num_envs=1, *, device='auto', arrays=None, team=None,
    opponents=None, render_mode=None, render_index=0, **settings)
wrappers.sb3.DevicePPO(policy, env, learning_rate=..., n_steps=32, batch_size=None, n_epochs=4,
    gamma=0.98, *args, device='auto', **kwargs)
wrappers.torchrl.TorchRLEnv.__init__(self, id_or_spec, num_envs=1, *, render_mode=None, **settings)
envs.simple_tag_v4.env(**arguments)
envs.simple_tag_v4.parallel_env(*, num_envs=None, **arguments)
envs.simple_tag_v4.raw_env.advance_curriculum(self)
envs.simple_tag_v4.raw_env.set_curriculum_stage(self, stage)
train.train(env, *, options=None, opponents=None, seed=0, seeds=1, out=None, resume=False,
    episodes=1000, progress=True, device='auto', sweep=None, per_env=None, init=None,
    eval_every=None, eval_episodes=None, keep_every=None, target=None, callback=None, **settings)
train.evaluate(policy, env=None, *, options=None, opponents=None, episodes=1000, greedy=False,
    seed=0, max_steps=10000, device='auto', per_env=None)
train.cross_play(policies, env=None, *, options=None, opponents=None, episodes=1000, greedy=False,
    seed=0, max_steps=10000, device='auto', per_env=None)
train.Trainer(env, *, options=None, opponents=None, seed=0, device='auto', per_env=None, init=None,
    **settings)
train.Trainer.save(self, path)
train.Trainer.restore(self, path)
train.Policy.load(path, *, network=None)
train.Policy.export(self, agent, path=None, *, masked=False)
train.Policy.act(self, agent, observation, action_mask=None, *, greedy=False, memory=None)
train.Policy.player(self, env, *, opponents=None, seed=0, greedy=False)
train.Policy.make_env(self, num_envs=1, env=None, *, options=None, **how)
"""

# Each game's options.
OPTIONS = """
atari_v0(*, game='pong', mode=None, difficulty=None, obs_type='stack', exact_resets=None,
    max_num_frames_per_episode=108000, repeat_action_probability=0.0, full_action_space=False,
    frameskip=4, img_height=84, img_width=84, grayscale=True, stack_num=4, maxpool=True,
    noop_max=30, episodic_life=False, life_loss_info=False, reward_clipping=True,
    use_fire_reset=True, continuous=False, continuous_action_threshold=0.5)
basketball_pong_v3(*, num_players=2)
combat_plane_v2(*, game_version='bi-plane', guided_missile=True)
combat_tank_v2(*, has_maze=True, is_invisible=False, billiard_hit=True)
foozpong_v3(*, num_players=4)
maze_craze_v3(*, game_version='robbers', visibilty_level=0)
pong_v3(*, num_players=2, game_version='classic', seed=None, obs_type='rgb_image',
    full_action_space=False, max_cycles=100000, auto_rom_install_path=None, exact_resets=None,
    frameskip=1, img_height=84, img_width=84, grayscale=True, stack_num=4, maxpool=True)
space_invaders_v2(*, alternating_control=False, moving_shields=True, zigzaging_bombs=False,
    fast_bomb=False, invisible_invaders=False)
volleyball_pong_v3(*, num_players=4)
cartpole_v1(*, sutton_barto_reward=False, max_episode_steps=500)
collect_treasure_v1(*, num_collectors=6, num_deposits=2, num_treasures=6, max_cycles=25,
    continuous_actions=False, dynamic_rescaling=True, benchmark_data=False,
    num_agent_neighbors=None, num_landmark_neighbors=None, radius=None, knn_mode='compact')
hanabi_v5(*, colors=5, ranks=5, players=2, hand_size=5, max_information_tokens=8, max_life_tokens=3,
    observation_type='card_knowledge', random_start_player=False, truncate_long_games=True)
overcooked_v0(*, layout='cramped_room', horizon=400, old_dynamics=False, reward_shaping=0.0,
    observation='lossless', num_pots=2, counter_goals=(), random_layout=False,
    rew_shaping_params=None, outer_shape=None, random_start_pos=False, rnd_obj_prob_thresh=0.0)
simple_adversary_v3(*, N=2, max_cycles=25, continuous_actions=False, dynamic_rescaling=True,
    benchmark_data=False, num_agent_neighbors=None, num_landmark_neighbors=None, radius=None,
    knn_mode='compact')
simple_crypto_v3(*, max_cycles=25, continuous_actions=False, dynamic_rescaling=True,
    benchmark_data=False)
simple_formation_v2(*, N=4, terminate_on_success=False, max_cycles=25, continuous_actions=False,
    dynamic_rescaling=True, benchmark_data=False)
simple_line_v2(*, N=4, terminate_on_success=False, max_cycles=25, continuous_actions=False,
    dynamic_rescaling=True, benchmark_data=False)
simple_push_v3(*, max_cycles=25, continuous_actions=False, dynamic_rescaling=True,
    benchmark_data=False, num_agent_neighbors=None, num_landmark_neighbors=None, radius=None,
    knn_mode='compact')
simple_reference_v3(*, local_ratio=0.5, max_cycles=25, continuous_actions=False,
    dynamic_rescaling=True, benchmark_data=False)
simple_speaker_listener_v4(*, max_cycles=25, continuous_actions=False, dynamic_rescaling=True,
    benchmark_data=False)
simple_spread_v4(*, N=3, local_ratio=0.5, curriculum=False, terminate_on_success=False,
    max_cycles=25, continuous_actions=False, dynamic_rescaling=True, benchmark_data=False,
    num_agent_neighbors=None, num_landmark_neighbors=None, radius=None, knn_mode='compact')
simple_tag_v4(*, num_good=1, num_adversaries=3, num_obstacles=2, curriculum=False,
    terminate_on_success=False, max_cycles=25, continuous_actions=False, dynamic_rescaling=True,
    benchmark_data=False, num_agent_neighbors=None, num_landmark_neighbors=None, radius=None,
    knn_mode='compact')
simple_v3(*, max_cycles=25, continuous_actions=False, dynamic_rescaling=True, benchmark_data=False)
simple_world_comm_v3(*, num_good=2, num_adversaries=4, num_obstacles=1, num_food=2, num_forests=2,
    max_cycles=25, continuous_actions=False, dynamic_rescaling=True, benchmark_data=False,
    num_agent_neighbors=None, num_landmark_neighbors=None, radius=None, knn_mode='compact')
escape_room_v0()
hide_and_seek_v0(*, num_hiders=3, num_seekers=2, blank_unseen=True)
smax_v0(*, map_name=None, heuristic_enemy=False, enemy_shoots=True, attack_mode='closest',
    num_allies=5, num_enemies=5, map_width=32, map_height=32, world_steps_per_env_step=8,
    time_per_step=0.0625, scenario=None, unit_type_names=('marine', 'marauder', 'stalker', 'zealot',
    'zergling', 'hydralisk'), unit_type_shorthands=('m', 'M', 's', 'Z', 'z', 'h'),
    unit_type_velocities=(3.15, 2.25, 4.13, 3.15, 4.13, 3.15), unit_type_attacks=(9, 10, 13, 8, 5,
    12), unit_type_attack_ranges=(5, 6, 6, 2, 2, 5), unit_type_sight_ranges=(9, 10, 10, 9, 8, 9),
    unit_type_radiuses=(0.375, 0.5625, 0.625, 0.5, 0.375, 0.625), unit_type_health=(45, 125, 160,
    150, 35, 80), unit_type_weapon_cooldowns=(0.61, 1.07, 1.87, 0.86, 0.5, 0.59),
    use_self_play_reward=False, see_enemy_actions=True, won_battle_bonus=1.0,
    walls_cause_death=True, max_steps=100, smacv2_position_generation=False,
    smacv2_unit_type_generation=False, observation_type='unit_list', action_type='discrete')
tag_continuous_v0(*, num_taggers=1, num_runners=10, grid_length=10.0, episode_length=100,
    starting_location_x=None, starting_location_y=None, starting_directions=None, seed=None,
    max_speed=1.0, skill_level_runner=1.0, skill_level_tagger=1.0, max_acceleration=1.0,
    min_acceleration=-1.0, max_turn=1.5707963267948966, min_turn=-1.5707963267948966,
    num_acceleration_levels=10, num_turn_levels=10, edge_hit_penalty=0.0, use_full_observation=True,
    num_other_agents_observed=2, tagging_distance=0.01, tag_reward_for_tagger=1.0,
    step_penalty_for_tagger=0.0, tag_penalty_for_runner=-1.0, step_reward_for_runner=0.0,
    end_of_game_reward_for_runner=1.0, runner_exits_game_after_tagged=True, env_backend=None)
tag_gridworld_v0(*, num_taggers=10, grid_length=10, episode_length=100, starting_location_x=None,
    starting_location_y=None, seed=None, wall_hit_penalty=0.1, tag_reward_for_tagger=10.0,
    tag_penalty_for_runner=2.0, step_cost_for_tagger=0.01, use_full_observation=True,
    env_backend=None)
"""

# Each subcommand's arguments in order, its flags, and their defaults.
COMMANDS = """
list: --json=False
bench: 1:ENVS --num-envs -n --device=auto --seconds=1.0 --out=False --set --json=False
new: 1:NAME
check: 1:ENVS --json=False
train: 1:ENV --out -o --resume=False --steps --num-envs -n --policies --critic --ppo --set
    --opponent --seed=0 --seeds=1 --episodes=1000 --device=auto --json=False --network --algorithm
    --with --sweep --per-env --init --eval-every --eval-episodes --keep-every --target
play: 1:GAME --with --seat --set --seed=0 --fps --greedy=False
crossplay: 1:CHECKPOINTS --out=. -o=. --env --set --opponent --episodes=1000 --greedy=False --seed=0
    --max-steps=10000 --device=auto --json=False --per-env
eval: 1:CHECKPOINT --env --set --opponent --episodes=1000 --greedy=False --seed=0 --max-steps=10000
    --device=auto --json=False --per-env --csv
render: 1:SUBJECT --output -o --seed=0 --max-steps=1000 --fps --set --env --opponent --greedy=False
"""

# Each game's `env.state` and `env.params`.
FIELDS = """
atari_v0: ram frameskip repeat_action_probability max_num_frames_per_episode noop_max maxpool
    episodic_life life_loss_info reward_clipping use_fire_reset exact_resets
    continuous_action_threshold
basketball_pong_v3: ram
combat_plane_v2: ram
combat_tank_v2: ram
foozpong_v3: ram
maze_craze_v3: ram
pong_v3: ram console_seed frameskip maxpool exact_resets
space_invaders_v2: ram
volleyball_pong_v3: ram
cartpole_v1: x x_dot theta theta_dot gravity masscart masspole length force_mag tau
collect_treasure_v1: position velocity holding treasure_type collected respawn_prob
hanabi_v5: deck deck_size hands possible_colors possible_ranks color_told rank_told fireworks
    discards information_tokens life_tokens player turns_left last_action last_card last_hinted
    last_scored last_won_token random_start_player truncate_long_games
overcooked_v0: layout cell direction held counter_item counter_order pot_recipe pot_started
    pot_time_left reward_shaping next_layout
simple_adversary_v3: position velocity goal
simple_crypto_v3: position velocity speech message key
simple_formation_v2: position velocity
simple_line_v2: position velocity
simple_push_v3: position velocity goal
simple_reference_v3: position velocity speech goal local_ratio
simple_speaker_listener_v4: position velocity speech goal
simple_spread_v4: position velocity local_ratio
simple_tag_v4: position velocity adversary_accel good_accel adversary_max_speed good_max_speed
simple_v3: position velocity
simple_world_comm_v3: position velocity speech adversary_accel good_accel adversary_max_speed
    good_max_speed
escape_room_v0: body_shape body_size body_position body_orientation body_friction body_restitution
    body_velocity body_spin body_mass body_inertia_scale body_damping body_upright body_locked
    body_still_for joint_bodies button_position button_pressed door_open best_y
hide_and_seek_v0: body_position joint_bodies locked_by agent_velocity sightings blank_unseen
smax_v0: position health cooldown unit_type heading attack destination unit_type_velocities
    unit_type_attacks unit_type_attack_ranges unit_type_sight_ranges unit_type_radiuses
    unit_type_health unit_type_weapon_cooldowns map_width map_height time_per_step
    world_steps_per_env_step cooldown_jitter won_battle_bonus use_self_play_reward see_enemy_actions
    walls_cause_death enemy_shoots enemy_attacks_at_random start_types smacv2_position_generation
    smacv2_unit_type_generation
tag_continuous_v0: loc_x loc_y speed acceleration direction still_in_the_game just_tagged
    grid_length tagging_distance max_speed skill_level_runner skill_level_tagger
    tag_reward_for_tagger step_reward_for_runner end_of_game_reward_for_runner edge_hit_penalty
    step_penalty_for_tagger tag_penalty_for_runner runner_exits_game_after_tagged
tag_gridworld_v0: loc_x loc_y grid_length wall_hit_penalty tag_reward_for_tagger
    tag_penalty_for_runner step_cost_for_tagger
"""

ATTRIBUTES = """
gpu_pz: Values
gpu_pz.options: INT32_MAX
gpu_pz.drawing: Color Point
gpu_pz.drawing.Palette: PAPER WHITE MIST GREY SLATE INK RED ORANGE YELLOW GREEN TEAL BLUE PURPLE
    BROWN SHADOW
Env: num_envs device agents teams params state kernel spec settings options xp action_shape
    global_state_space started finished generator
Env.settings: num_envs device arrays autoreset final_obs global_state per_env first_env num_threads
Env.kernel: source function grid block pack
GpuVectorEnv: batch agents autoreset_mode
ParallelEnv: batch max_cycles np_random render_mode
AECEnv: batch max_cycles np_random render_mode
BatchedParallelEnv: batch num_envs device max_cycles render_mode
SB3VecEnv: batch agents action_masks
TorchRLEnv: batch group_map
Trainer: policy config env steps history
Trainer.policy: env_id options teams
Trainer.config: total_steps num_envs rollout_steps policies critic hidden epochs minibatches
    learning_rate entropy_bonus gamma gae_lambda clip max_grad_norm anneal anneal_fraction network
Results: runs returns failures swept
Run: seed policy evaluation history checkpoint settings
Evaluation: returns length final_info unfinished agent_returns
Estimate: mean margin
"""

# `make` takes each, and each is a module of `gpu_pz.envs`.
IDS = """
cartpole_v1 hanabi_v5 overcooked_v0 simple_adversary_v2 simple_adversary_v3 simple_crypto_v2
simple_crypto_v3 simple_formation_v1 simple_formation_v2 simple_line_v1 simple_line_v2
simple_push_v2 simple_push_v3 simple_reference_v2 simple_reference_v3 simple_speaker_listener_v3
simple_speaker_listener_v4 simple_spread_v2 simple_spread_v3 simple_spread_v4 simple_tag_v2
simple_tag_v3 simple_tag_v4 simple_v2 simple_v3 simple_world_comm_v2 simple_world_comm_v3 smax_v0
tag_continuous_v0 tag_gridworld_v0 collect_treasure_v1 escape_room_v0 hide_and_seek_v0
basketball_pong_v3 boxing_v2 combat_plane_v2 combat_tank_v2 double_dunk_v3 entombed_competitive_v3
entombed_cooperative_v3 flag_capture_v2 foozpong_v3 ice_hockey_v2 joust_v3 mario_bros_v3
maze_craze_v3 othello_v3 pong_v3 quadrapong_v4 space_invaders_v2 space_war_v2 surround_v2 tennis_v3
video_checkers_v4 volleyball_pong_v3 warlords_v3 wizard_of_wor_v3
"""

GYMNASIUM_IDS = """
CartPole-v1 Hanabi-v5 Overcooked-v0 SimpleAdversary-v3 SimpleCrypto-v3 SimpleFormation-v2
SimpleLine-v2 SimplePush-v3 SimpleReference-v3 SimpleSpeakerListener-v4 SimpleSpread-v4 SimpleTag-v4
Simple-v3 SimpleWorldComm-v3 Smax-v0 TagContinuous-v0 TagGridworld-v0 CollectTreasure-v1
Pong-v0 Pong-v4 Pong-v5 PongNoFrameskip-v0 PongNoFrameskip-v4
"""


def entries(table):
    """Each entry's name, and the rest of it. An indented line continues the one before."""
    lines = table.strip().replace("\n    ", " ").splitlines()
    return dict(re.fullmatch(r"([\w.]+):? ?(.*)", line).groups() for line in lines)


def breaks(pinned, function):
    """The ways in which a call written for the pinned parameters could fail or differ."""
    old = inspect.signature(eval(f"lambda {pinned[1:-1]}: None")).parameters
    new = inspect.signature(function).parameters
    found = [f"{name} is gone" for name in old if name not in new]
    for place, (name, now) in enumerate(new.items()):
        if name not in old:
            if now.default is now.empty and now.kind not in (now.VAR_KEYWORD, now.VAR_POSITIONAL):
                found.append(f"{name} is new and required")
            continue
        was = old[name]
        if was.kind is was.POSITIONAL_OR_KEYWORD and now.kind is not was.kind:
            found.append(f"{name} is no longer positional")
        elif was.kind is was.POSITIONAL_OR_KEYWORD and place != list(old).index(name):
            found.append(f"{name} has moved")
        if was.default is ... and now.default is not now.empty:
            continue
        if was.default is not was.empty and repr(was.default) != repr(now.default):
            found.append(f"{name} has another default")
    return found


@pytest.mark.parametrize(
    ("function", "complaints"),
    [
        (lambda a, b=1, more=2, *, c=3, also=4: None, []),
        (lambda a, b=1: None, ["c is gone"]),
        (lambda a, b=2, *, c=3: None, ["b has another default"]),
        (lambda a, more=2, b=1, *, c=3: None, ["b has moved"]),
        (lambda a, *, b=1, c=3: None, ["b is no longer positional"]),
        (lambda a, b=1, *, c=3, d: None, ["d is new and required"]),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(function, complaints):
    assert breaks("(a, b=1, *, c=3)", function) == complaints


@pytest.mark.parametrize("name", entries(SIGNATURES))
def test_a_signature_is_kept(name):
    assert breaks(entries(SIGNATURES)[name], pkgutil.resolve_name(f"gpu_pz.{name}")) == []


@pytest.mark.parametrize("game", entries(OPTIONS))
def test_a_games_options_and_fields_are_kept(game):
    assert breaks(entries(OPTIONS)[game], _registry.factory_of(game)) == []
    spec = gpu_pz.spec(game)
    assert set(entries(FIELDS)[game].split()) <= {*spec.state, *spec.params}


def test_the_ids_and_their_modules_are_kept():
    for game in IDS.split():
        module = importlib.import_module(f"gpu_pz.envs.{game}")
        assert all(callable(getattr(module, name)) for name in ("env", "parallel_env", "raw_env"))
        assert gpu_pz.spec(game).name == game
    assert {f"gpu_pz/{name}" for name in GYMNASIUM_IDS.split()} <= set(gymnasium.registry)


def words_of(command):
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    for place, argument in enumerate(arguments, start=1):
        yield f"{place}:{argument.name.upper()}"
    for option in command.params:
        if option not in arguments:
            default = "" if option.default is None else f"={option.default}"
            yield from (flag + default for flag in option.opts)


@pytest.mark.parametrize("name", entries(COMMANDS))
def test_a_commands_flags_are_kept(name):
    command = typer.main.get_command(_cli.app).commands[name]
    assert set(entries(COMMANDS)[name].split()) <= set(words_of(command))


def test_the_attributes_are_kept():
    from gpu_pz import train, wrappers
    from gpu_pz.wrappers.sb3 import SB3VecEnv
    from gpu_pz.wrappers.torchrl import TorchRLEnv
    from tests.train.brief import BRIEF

    game = "cartpole_v1"
    results = train.train(game, episodes=2, progress=False, **BRIEF)
    samples = {
        "gpu_pz": gpu_pz,
        "Env": make(game),
        "GpuVectorEnv": wrappers.GpuVectorEnv(game, 2, device="cpu"),
        "ParallelEnv": wrappers.ParallelEnv(game),
        "AECEnv": wrappers.AECEnv(game),
        "BatchedParallelEnv": wrappers.BatchedParallelEnv(game, 2, device="cpu"),
        "SB3VecEnv": SB3VecEnv(game, 2, device="cpu"),
        "TorchRLEnv": TorchRLEnv(game, 2, device="cpu"),
        "Trainer": train.Trainer(game, **BRIEF),
        "Results": results,
        "Run": results.runs[0],
        "Evaluation": results.runs[0].evaluation,
        "Estimate": results.runs[0].evaluation.length,
    }
    for path, names in entries(ATTRIBUTES).items():
        first, *rest = path.split(".")
        sample = functools.reduce(getattr, rest, samples[first])
        assert [name for name in names.split() if not hasattr(sample, name)] == [], path
