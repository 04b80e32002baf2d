// What multi-agent-ale-py draws from the user's seed, with MT19937 (Matsumoto and Nishimura, 1998).

#include "start.cuh"

void seed_twister(World& w) {
  u32 word = w.twister_seed;
  for (int i = 0; i < w.twister.size(); ++i) {
    w.twister[i] = word;
    word = 1812433253u * (word ^ word >> 30) + i + 1;
  }
  w.twister_at = 0;
}

u32 next_draw(World& w) {
  constexpr u32 TOP = 1u << 31;
  const int size = w.twister.size(), at = w.twister_at, next = (at + 1) % size;
  const u32 joined = (w.twister[at] & TOP) | (w.twister[next] & ~TOP);
  u32 word = w.twister[(at + 397) % size] ^ joined >> 1 ^ (joined & 1 ? 0x9908b0df : 0);
  w.twister[at] = word;
  w.twister_at = next;
  word ^= word >> 11;
  word ^= word << 7 & 0x9d2c5680;
  word ^= word << 15 & 0xefc60000;
  return word ^ word >> 18;
}

// Each player's action takes a draw, to decide whether it sticks, though it never does.
void pass_over_draws(World& w, int frames) {
  for (int i = 0; i < frames * NUM_AGENTS; ++i) next_draw(w);
}

// For a seed of 0 the original takes the time of day.
void power_on(World& w) {
  w.twister_seed = w.console_seed ? w.console_seed : u32(w.integer(0x7fffffff));
  seed_twister(w);
  for (int i = 0; i < w.ram.size(); ++i) w.ram[i] = u8(next_draw(w));
  next_draw(w);
}

// Games draw from the seed afresh, after the two resets that loading a ROM begins with.
void reset_at_random(World& w) {
  if (w.console_resets == 2) seed_twister(w);
  reset_chips(w, 25 + next_draw(w) % 75);
}
