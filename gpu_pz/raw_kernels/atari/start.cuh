// Starts a game as ale-py does, by following `w.start`: a list of orders from
// envs/_atari/starts.py.

#include "console.cuh"
#include "scoring.cuh"

// Calls f(place, value) for everything but the screens that a frame can change.
template <class F>
void for_all_of_machine(World& w, F f) {
  int place = 0;
  const auto visit = [&](auto field) {
    for (int i = 0; i < field.size(); ++i) f(place + i, field[i]);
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

// `w.noise` has what ale-py draws from its fixed seed: RAM, and then for each reset a timer
// value and any extra RAM.
void power_on(World& w) {
  for (int i = 0; i < w.ram.size(); ++i) w.ram[i] = w.noise[i];
}

void reset_console(World& w) {
  const int each = 1 + w.extra_ram.size();
  const int first = RAM_BYTES + w.console_resets++ % ((w.noise.size() - RAM_BYTES) / each) * each;
  reset_chips(w, w.noise[first]);
  for (int i = 0; i < w.extra_ram.size(); ++i) w.extra_ram[i] = w.noise[first + 1 + i];
  w.screens.fill(0);
}

int byte_of_ram(const World& w, int address) {
  constexpr int IN_CARTRIDGE = 0x1000;
  if (HAS_EXTRA_RAM && address & IN_CARTRIDGE) return w.extra_ram[address % EXTRA_RAM_BYTES];
  return w.ram[address % RAM_BYTES];
}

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
        reset_console(w);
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
