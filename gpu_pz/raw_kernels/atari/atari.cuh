// An Atari 2600 game, as ale-py plays it.

#include "start.cuh"

// Selecting a mode waits for the game's RAM, which a damaged ROM may never set.
constexpr int MOST_START_FRAMES = 20000;

void reset(World& w) {
  w.changed_rows.fill(~0u);
  int at = !w.console_resets ? FROM_POWER_OFF : w.exact_resets ? FROM_LAST_GAME : FROM_KEPT_START;
  Hold hold = {};
  for (int frame = 0; frame < MOST_START_FRAMES; ++frame, --hold.frames) {
    if (!hold.frames) hold = next_hold(w, at);
    if (!hold.frames) break;
    run_frame(w, hold.input, true);
    score_frame(w);
  }
}

// A bit for each frame on which the last input stays in place of the new one.
u64 draw_sticky_frames(World& w, int frames) {
  u64 sticky = 0;
  for (int frame = 0; frame < frames && w.repeat_action_probability > 0.0f; ++frame) {
    sticky |= u64(w.uniform(0.0f, 1.0f) < w.repeat_action_probability) << frame;
  }
  return sticky;
}

bool out_of_time(const World& w) { return w.episode_frames >= w.max_num_frames_per_episode; }

struct Played {
  int frames, reward;
  u32 last_input;
  // Whether the frames that were painted have covered all that the others would have left.
  bool screens_are_right;
};

Played play_frames(World& w, u32 input, int frames, u64 sticky, int first_painted) {
  Played played = {0, 0, w.last_input, true};
  // On the screen that the next frame takes and on the other, how far unpainted frames reached.
  int unpainted = 0, unpainted_on_other = 0;
  bool all_finished = !w.chips[FRAME_UNFINISHED];
  for (; played.frames < frames && !game_over(w); ++played.frames) {
    if (!(sticky >> played.frames & 1)) played.last_input = input;
    const bool painting = played.frames >= first_painted;
    run_frame(w, played.last_input, painting);
    played.reward += score_frame(w);
    all_finished &= !w.chips[FRAME_UNFINISHED];
    const int reached = w.chips[BEAM];
    unpainted = !painting ? max(unpainted, reached) : reached < unpainted ? unpainted : 0;
    swap(unpainted, unpainted_on_other);
  }
  const bool covered = played.frames < frames || (!unpainted && !unpainted_on_other);
  played.screens_are_right = first_painted == 0 || (all_finished && covered);
  return played;
}

// Frames that nobody sees are not painted. In the rare case that one would have shown through a
// short frame after it, the step is played again.
bool step(World& w) {
  w.changed_rows.fill(0);
  const int spread = w.frameskip[1] - w.frameskip[0];
  const int wanted = w.frameskip[0] + (spread > 1 ? w.integer(spread) : 0);
  const int frames = min(wanted, w.max_num_frames_per_episode - w.episode_frames);
  const u64 sticky = draw_sticky_frames(w, frames);
  int first_painted = PAINTS_EVERY_FRAME ? 0 : max(wanted - 2, 0);
  if (first_painted) save_machine(w, w.before_step);
  Played played;
  for (;; first_painted = 0) {
    played = play_frames(w, w.inputs[w.action[0]], frames, sticky, first_painted);
    if (played.screens_are_right) break;
    restore_machine(w, w.before_step);
  }
  w.last_input = u8(played.last_input);
  w.episode_frames += played.frames;
  w.reward[0] = float(played.reward);
  w.lives[0] = lives(w);
  return game_over(w);
}

u32 colour_at(const World& w, int screen, int row, int x) {
  return u8(w.screens[screen][row][x / 8] >> x % 8 * 8);
}

template <class Picture>
void observe_screen(const World& w, Picture obs, Share& share) {
  share.each(HEIGHT * WIDTH, [&](int pixel) {
    const int row = pixel / WIDTH, x = pixel % WIDTH;
    const auto colour = w.palette[colour_at(w, w.chips[SCREEN], row, x)];
    if constexpr (OBS_TYPE == RGB) {
      UNROLLED for (int channel = 0; channel < 3; ++channel) obs[row][x][channel] = colour[channel];
    } else {
      obs[row][x] = colour[3];
    }
  });
}

template <class Bytes>
void observe_ram(const World& w, Bytes obs, Share& share) {
  share.each(RAM_BYTES, [&](int i) { obs[i] = w.ram[i]; });
}

template <class Any>
void observe_as_asked(const World& w, Any obs, Share& share) {
  if constexpr (OBS_TYPE == RAM) {
    observe_ram(w, obs, share);
  } else {
    observe_screen(w, obs, share);
  }
}

void observe(const World& w, int, Obs obs, Share share) { observe_as_asked(w, obs, share); }
