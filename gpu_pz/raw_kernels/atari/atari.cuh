// An Atari 2600 game, as ale-py plays it.

#include "controls.cuh"
#include "observations.cuh"
#include "start.cuh"

// Selecting a mode waits for the game's RAM, which a damaged ROM may never set.
constexpr int MOST_START_FRAMES = 20000;

int way_into_start(const World& w) {
  return !w.console_resets ? FROM_POWER_OFF : w.exact_resets ? FROM_LAST_GAME : FROM_KEPT_START;
}

// The game's own start, and then a random number of idle frames, the first of which may be FIRE.
void start_game(World& w) {
  bool fire = w.use_fire_reset && has_fire(w);
  int idle = max(w.noop_max > 1 ? w.integer(w.noop_max) : 0, int(fire));
  int at = way_into_start(w);
  Hold hold = {};
  w.episode_frames = w.idle_frames = w.last_input = 0;
  for (int frame = 0; frame < MOST_START_FRAMES; ++frame, --hold.frames) {
    const u32 console_resets = w.console_resets;
    if (!hold.frames) hold = next_hold(w, at);
    if (w.console_resets != console_resets) w.menu_frames = 0;
    const bool idling = !hold.frames;
    if (idling) {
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
  w.adds_image = !w.game_goes_on;
  if (!w.game_goes_on) {
    start_game(w);
    w.changed_rows.fill(~0u);
    w.pooled_sources = u8(newest_screen(w));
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

// A step's frames, with a bit in `sticky` for each on which the last input stays.
struct Plan {
  u32 input;
  int frames;
  u64 sticky;
  int lives;
  bool pools_two;
};

Plan plan_step(World& w) {
  const int spread = w.frameskip[1] - w.frameskip[0];
  const int frames = w.frameskip[0] + (spread > 1 ? w.integer(spread) : 0);
  u64 sticky = 0;
  for (int frame = 0; frame < frames; ++frame) sticky |= u64(sticks(w)) << frame;
  return {input_of(w, w.action[0]), frames, sticky, lives(w), w.maxpool && frames > 1};
}

bool has_lost_life(const World& w, const Plan& plan) {
  return lives(w) < plan.lives && lives(w) > 0;
}

bool has_ended(const World& w, const Plan& plan) {
  return game_over(w) || (w.episodic_life && has_lost_life(w, plan));
}

struct Played {
  int frames, reward;
  u32 last_input;
  // Where the last frame but one can be pooled from, if the last was played.
  u32 last_but_one;
  // Whether the frames that were painted have covered all that the others would have left.
  bool screens_are_right;
};

// An unfinished frame goes on in the same screen, so it has to be pooled at once.
u32 set_frame_aside(World& w) {
  if (OBS_TYPE != AS_STACK || !w.chips[FRAME_UNFINISHED]) return newest_screen(w);
  for (int row = 0; row < HEIGHT; ++row) pool_row(w, newest_screen(w), row);
  return LAST_POOLED;
}

Played play_frames(World& w, const Plan& plan, int first_painted) {
  const int frames = min(plan.frames, frames_left(w));
  Played played = {0, 0, w.last_input, 0, true};
  // On the screen that the next frame takes and on the other, how far unpainted frames reached.
  int unpainted = 0, unpainted_on_other = 0;
  for (; played.frames < frames && !has_ended(w, plan); ++played.frames) {
    if (!(plan.sticky >> played.frames & 1)) played.last_input = plan.input;
    if (plan.pools_two && played.frames == plan.frames - 1) {
      played.last_but_one = set_frame_aside(w);
    }
    const bool painting = played.frames >= first_painted;
    hold_paddle_back(w, played.last_input);
    run_frame(w, played.last_input, painting);
    played.reward += score_frame(w);
    // The screens are not restored for a second try, so nothing more may be painted on this one.
    if (first_painted && w.chips[FRAME_UNFINISHED]) return {};
    const int reached = w.chips[BEAM];
    unpainted = !painting ? max(unpainted, reached) : reached < unpainted ? unpainted : 0;
    swap(unpainted, unpainted_on_other);
  }
  const bool covered = played.frames < frames || (!unpainted && !unpainted_on_other);
  played.screens_are_right = first_painted == 0 || covered;
  return played;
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

// Frames that nobody sees are not painted. In the rare case that one would have shown through a
// short frame after it, the step is played again.
bool step(World& w) {
  w.changed_rows.fill(0);
  const Plan plan = plan_step(w);
  const bool paints_all = PAINTS_EVERY_FRAME || w.chips[FRAME_UNFINISHED];
  int first_painted = paints_all ? 0 : max(plan.frames - 2, 0);
  if (first_painted) save_machine(w, w.before_step);
  Played played;
  for (;; first_painted = 0) {
    played = play_frames(w, plan, first_painted);
    if (played.screens_are_right) break;
    restore_machine(w, w.before_step);
  }
  w.last_input = played.last_input;
  w.episode_frames += played.frames;
  w.total_frames += played.frames;
  report(w, plan, played.reward);
  // ale-py never shows the frame on which an episode ends, and pools the last step's in its place.
  const bool over = has_ended(w, plan) || out_of_time(w);
  choose_pooled(w, played.last_but_one | (over ? LAST_POOLED : newest_screen(w)));
  w.adds_image = true;
  w.game_goes_on = !over && w.life_loss_info && w.life_lost[0];
  return has_ended(w, plan) || w.game_goes_on;
}

void follow_up(World& w) {
  if (OBS_TYPE == AS_STACK && w.adds_image) add_image(w, w.steps == 0);
}

void observe(const World& w, int, Obs obs, Share share) { observe_as_asked(w, obs, share); }
