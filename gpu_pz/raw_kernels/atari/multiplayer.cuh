// An Atari 2600 game for two or four players, as PettingZoo plays it on multi-agent-ale-py.

#include "stepping.cuh"
#include "twister.cuh"

void reset(World& w) {
  int at = way_into_start(w);
  Hold hold = {};
  for (int frame = 0; frame < MOST_START_FRAMES; ++frame, --hold.frames) {
    if (!hold.frames) hold = next_hold(w, at);
    w.never_started = hold.frames;
    if (!hold.frames) break;
    run_frame(w, hold.input, true);
    // The clocks that punish stalling do not run while SELECT is held.
    if (!(hold.input & GAME_SELECT)) score_frame(w);
  }
  show_start(w);
  w.game_key = w.key[0];
}

bool alive(const World& w, int agent) { return !(w.gone >> agent & 1); }

// A player who has gone plays the game's first action.
u32 joint_input(const World& w) {
  u32 input = 0;
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    input |= input_of(w, alive(w, agent) ? int(w.action[agent]) : 0) << place_in_input(agent);
  }
  return input;
}

bool step(World& w) {
  const Played played = play(w, plan_frames(w, joint_input(w)));
  pass_over_draws(w, played.frames);
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    w.reward[agent] = float(played.rewards[agent]);
  }
  w.gone |= players_out(w);
  const bool over = game_over(w) || w.gone == (1 << NUM_AGENTS) - 1;
  show_step(w, played, over);
  return over;
}
