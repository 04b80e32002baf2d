// Starts a game as ale-py does, by following `w.start`: a list of orders from
// envs/_atari/starts.py.

#include "console.cuh"
#include "scoring.cuh"

// Calls f(place, value) for everything but the screens that a frame can change.
template <class F>
void for_all_of_machine(World& w, F f) {
  int place = 0;
  const auto visit = [&](auto field) {
    NOT_UNROLLED for (int i = 0; i < field.size(); ++i) f(place + i, field[i]);
    place += field.size();
  };
  visit(w.ram);
  visit(w.extra_ram);
  visit(w.tia);
  visit(w.chips);
  visit(w.tally);
}

template <class Store>
void save_machine(World& w, Store store) {
  for_all_of_machine(w, [&](int place, int value) { store[place] = value; });
}

template <class Store>
void restore_machine(World& w, Store store) {
  for_all_of_machine(w, [&](int place, auto& value) { value = store[place]; });
}

// Selecting a mode waits for the game's RAM, which a damaged ROM may never set.
constexpr int MOST_START_FRAMES = 20000;

int way_into_start(const World& w) {
  return !w.console_resets ? FROM_POWER_OFF : w.exact_resets ? FROM_LAST_GAME : FROM_KEPT_START;
}

// Chance decides what these leave in the console. They are in noise.cuh or in twister.cuh.
void power_on(World& w);
void reset_at_random(World& w);

// An input to hold. No frames means that the start is over.
struct Hold {
  u32 input;
  int frames;
};

// Carries out orders from `at` on, until one of them takes frames.
Hold next_hold(World& w, int& at) {
  for (;;) {
    const auto order = w.start[at++];
    switch (order[0]) {
      case HOLD:
        return {u32(order[1]), order[2] + (order[3] ? w.integer(order[3] + 1) : 0)};
      case POWER_ON:
        power_on(w);
        break;
      case RESET_CONSOLE:
        reset_at_random(w);
        ++w.console_resets;
        w.screens.fill(0);
        break;
      case ALLOW_LINES:
        allow_lines(w, order[1]);
        break;
      case CLEAR_SCORE:
        clear_score(w);
        break;
      case SKIP_UNLESS:
        if ((byte_of_ram(w, order[1]) & order[3]) != order[2]) at += order[4];
        break;
      case SKIP:
        at += order[1];
        break;
      case KEEP_START:
        save_machine(w, w.kept_start);
        break;
      case USE_KEPT_START:
        restore_machine(w, w.kept_start);
        w.screens.fill(0);
        break;
      default:
        --at;
        return {};
    }
  }
}
