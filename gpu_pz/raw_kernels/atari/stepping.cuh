// The frames of one step, and what is seen of them, for any number of players.

#include "controls.cuh"
#include "observations.cuh"
#include "start.cuh"

struct Plan {
  u32 input;
  // The step's frames, and how many of them the time limit allows.
  int frames, most_frames;
  int lives;
  bool pools_two, ends_with_life;
  // A bit for each frame on which the last input stays.
  u64 sticky;
  u32 last_input;
};

Plan plan_frames(World& w, u32 input) {
  const int spread = w.frameskip[1] - w.frameskip[0];
  const int frames = w.frameskip[0] + (spread > 1 ? w.integer(spread) : 0);
  return {input, frames, frames, lives(w), w.maxpool && frames > 1};
}

bool has_lost_life(const World& w, const Plan& plan) {
  return lives(w) < plan.lives && lives(w) > 0;
}

bool has_ended(const World& w, const Plan& plan) {
  return game_over(w) || (plan.ends_with_life && has_lost_life(w, plan));
}

struct Played {
  int frames, rewards[NUM_AGENTS];
  u32 last_input;
  // Where the last frame but one can be pooled from, if the last was played.
  u32 last_but_one;
  // Whether the frames that were painted have covered all that the others would have left.
  bool screens_are_right;
};

// An unfinished frame goes on in the same screen, so it has to be pooled at once.
u32 set_frame_aside(World& w) {
  if (OBS_TYPE != AS_STACK || !w.chips[FRAME_UNFINISHED]) return newest_screen(w);
  return set_screen_aside(w);
}

Played play_frames(World& w, const Plan& plan, int first_painted) {
  const int frames = plan.most_frames;
  Played played = {0, {}, plan.last_input, 0, true};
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
    score_frame(w);
    UNROLLED for (int player = 0; player < NUM_AGENTS; ++player) {
      played.rewards[player] += reward_of(w, player);
    }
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

// Frames that nobody sees are not painted. In the rare case that one would have shown through a
// short frame after it, the step is played again.
Played play(World& w, const Plan& plan) {
  w.changed_rows.fill(0);
  const bool paints_all = PAINTS_EVERY_FRAME || w.chips[FRAME_UNFINISHED];
  int first_painted = paints_all ? 0 : max(plan.frames - 2, 0);
  if (first_painted) save_machine(w, w.before_step);
  for (;; first_painted = 0) {
    const Played played = play_frames(w, plan, first_painted);
    if (played.screens_are_right) return played;
    restore_machine(w, w.before_step);
  }
}

void show_start(World& w) {
  w.changed_rows.fill(~0u);
  w.pooled_sources = u8(newest_screen(w));
  w.adds_image = true;
}

// ale-py never shows the frame on which an episode ends, and pools the last step's in its place.
void show_step(World& w, const Played& played, bool over) {
  choose_pooled(w, played.last_but_one | (over ? LAST_POOLED : newest_screen(w)));
  w.adds_image = true;
}

void follow_up(World& w) {
  if (OBS_TYPE == AS_STACK && w.adds_image) add_image(w, w.steps == 0);
}

void observe(const World& w, int, Obs obs, Share share) { observe_as_asked(w, obs, share); }
