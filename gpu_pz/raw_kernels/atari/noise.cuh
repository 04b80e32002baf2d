// What ale-py draws from its fixed seed, which `w.noise` holds: RAM, and then for each reset a
// timer value and any extra RAM.

#include "start.cuh"

void power_on(World& w) {
  NOT_UNROLLED for (int i = 0; i < w.ram.size(); ++i) w.ram[i] = w.noise[i];
}

void reset_at_random(World& w) {
  const int each = 1 + w.extra_ram.size();
  const int first = RAM_BYTES + w.console_resets % ((w.noise.size() - RAM_BYTES) / each) * each;
  reset_chips(w, w.noise[first]);
  NOT_UNROLLED for (int i = 0; i < w.extra_ram.size(); ++i) {
    w.extra_ram[i] = w.noise[first + 1 + i];
  }
}
