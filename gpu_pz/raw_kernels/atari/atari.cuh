// An Atari 2600 game for one player, as ale-py plays it.

#include "noise.cuh"
#include "stepping.cuh"

// Whether the last input stays in place of the new one for a frame.
bool sticks(World& w) {
  return w.repeat_action_probability > 0.0f && w.uniform(0.0f, 1.0f) < w.repeat_action_probability;
}

// The game's own start, and then a random number of idle frames, the first of which may be FIRE.
void start_game(World& w) {
  bool fire = w.use_fire_reset && has_fire(w);
  int idle = max(w.noop_max > 1 ? w.integer(w.noop_max) : 0, int(fire));
  int at = way_into_start(w);
  Hold hold = {};
  w.never_started = true;
  w.episode_frames = w.idle_frames = w.last_input = 0;
  for (int frame = 0; frame < MOST_START_FRAMES; ++frame, --hold.frames) {
    const u32 console_resets = w.console_resets;
    if (!hold.frames) hold = next_hold(w, at);
    if (w.console_resets != console_resets) w.menu_frames = 0;
    const bool idling = !hold.frames;
    if (idling) {
      w.never_started = false;
      if (!idle--) break;
      if (!sticks(w)) w.last_input = fire ? FIRE : 0;
      hold = {w.last_input, 1};
      fire = false;
    }
    const bool in_menu = hold.input & COUNTED;
    w.idle_frames += idling;
    w.menu_frames += in_menu;
    w.total_frames += idling || in_menu;
    run_frame(w, hold.input, true);
    score_frame(w);
    if (idling && game_over(w)) {
      at = way_into_start(w);
      w.idle_frames = 0;
    }
  }
}

// A reset has no info, so adapters read these from the state.
void update_counts(World& w) {
  w.counts = {lives(w), w.menu_frames + w.idle_frames + w.episode_frames, int(w.total_frames)};
}

void reset(World& w) {
  w.adds_image = false;
  if (!w.game_goes_on) {
    start_game(w);
    show_start(w);
  }
  w.game_goes_on = false;
  w.game_key = w.key[0];
  update_counts(w);
}

// AtariVectorEnv's limit leaves a reset's frames out, and that of ale-py's single env does not.
int frames_left(const World& w) {
  const int before_steps = OBS_TYPE == AS_STACK ? 0 : w.menu_frames + w.idle_frames;
  return w.max_num_frames_per_episode - w.episode_frames - before_steps;
}

bool out_of_time(const World& w) { return frames_left(w) <= 0; }

Plan plan_step(World& w) {
  Plan plan = plan_frames(w, input_of(w, w.action[0]));
  plan.most_frames = min(plan.frames, frames_left(w));
  NOT_UNROLLED for (int frame = 0; frame < plan.frames; ++frame) {
    plan.sticky |= u64(sticks(w)) << frame;
  }
  plan.last_input = w.last_input;
  plan.ends_with_life = w.episodic_life;
  return plan;
}

void report(World& w, const Plan& plan, int reward) {
  w.reward[0] = float(w.reward_clipping ? clamp(reward, -1, 1) : reward);
  w.points[0] = reward;
  w.life_lost[0] = has_lost_life(w, plan);
  update_counts(w);
  w.lives[0] = w.counts[0];
  w.episode_frame_number[0] = w.counts[1];
  w.frame_number[0] = w.counts[2];
}

bool step(World& w) {
  const Plan plan = plan_step(w);
  const Played played = play(w, plan);
  w.last_input = played.last_input;
  w.episode_frames += played.frames;
  w.total_frames += played.frames;
  report(w, plan, played.rewards[0]);
  const bool over = has_ended(w, plan) || out_of_time(w);
  show_step(w, played, over);
  w.game_goes_on = !over && w.life_loss_info && w.life_lost[0];
  return has_ended(w, plan) || w.game_goes_on;
}
