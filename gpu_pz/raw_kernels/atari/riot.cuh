// The 6532's two ports and its timer. The console's 128 bytes of RAM are `w.ram`.

#include "machine.cuh"

enum RiotRegister { SWCHA, SWACNT, SWCHB, SWBCNT, INTIM, TIMINT };

void start_timer(World& w, int cycle, u32 value, u32 shift) {
  w.chips[TIMER_VALUE] = value;
  w.chips[TIMER_SHIFT] = shift;
  w.chips[TIMER_SET_AT] = cycle;
  w.chips[TIMER_OVERRUN] = 0;
}

// Cycles until the timer reads 0. It is negative from one interval later.
int timer_cycles_left(const World& w, int cycle) {
  const int last_interval = (w.chips[TIMER_VALUE] - 1) * (1 << w.chips[TIMER_SHIFT]);
  return since(last_interval + 1, since(cycle, w.chips[TIMER_SET_AT]));
}

u32 timer_elapsed(const World& w, int cycle) {
  return u32(since(cycle, w.chips[TIMER_SET_AT])) - 1;
}

bool timer_expired(const World& w, int cycle) {
  return timer_elapsed(w, cycle) >> w.chips[TIMER_SHIFT] >= u32(w.chips[TIMER_VALUE]);
}

// Once expired it counts single cycles, until a read puts it back to its own interval.
u32 read_timer(World& w, int cycle) {
  const u32 value = w.chips[TIMER_VALUE], shift = w.chips[TIMER_SHIFT];
  const u32 elapsed = timer_elapsed(w, cycle);
  if (!timer_expired(w, cycle)) return value - (elapsed >> shift) - 1;
  const u32 overrun = elapsed - (value << shift) + 1;
  if (overrun >= 2 && !w.chips[TIMER_OVERRUN]) w.chips[TIMER_OVERRUN] = overrun;
  if (!w.chips[TIMER_OVERRUN]) return -overrun & 255;
  return (value - (elapsed >> shift) - u32(w.chips[TIMER_OVERRUN])) & 255;
}

u32 read_riot(World& w, int cycle, u32 address) {
  if (address & INTIM) {
    if (!(address & 1)) return read_timer(w, cycle);
    return timer_expired(w, cycle) && !w.chips[TIMER_OVERRUN] ? 0x80 : 0;
  }
  return w.chips[PORTS] >> address % 4 * 8 & 255;
}

void write_riot(World& w, int cycle, u32 address, u32 value) {
  constexpr u32 STARTS_TIMER = 0x14;
  // The intervals are 1, 8, 64 and 1,024 cycles.
  const u32 interval = address % 4;
  if ((address & STARTS_TIMER) == STARTS_TIMER) {
    start_timer(w, cycle, value, interval == 3 ? 10 : 3 * interval);
  } else if (address % 8 == SWACNT) {
    w.chips[PORTS] = (w.chips[PORTS] & ~0xff00) | value << 8;
  }
}
