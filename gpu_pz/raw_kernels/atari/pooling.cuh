// The brightest of the last screens at each pixel, in grey or in colour. It stays in `w.pooled`
// between steps, so only the rows that have changed are worked out again.

#include "console.cuh"

// What is pooled: bit 0 and bit 1 are the two screens.
constexpr u32 BOTH_SCREENS = 3, LAST_POOLED = 4;
// The columns of `w.palette`.
constexpr int GREY = 3, FIRST_CHANNEL = CHANNELS == 1 ? GREY : 0;

u32 newest_screen(const World& w) { return bit(w.chips[SCREEN]); }

int pooled_row(int channel, int row) { return (channel * HEIGHT + row) * WIDTH; }

bool has_changed(const World& w, int row) { return w.changed_rows[row / 32] & bit(row % 32); }

// Eight pixels.
void pool_word(World& w, u32 sources, int channel, int row, int word) {
  const auto level = [&](u64 colours, int pixel) {
    return w.palette[u8(colours >> 8 * pixel)][FIRST_CHANNEL + channel];
  };
  const u64 one = w.screens[sources & 1 ? 0 : 1][row][word];
  const u64 other = w.screens[sources & 2 ? 1 : 0][row][word];
  const int first = pooled_row(channel, row) + 8 * word;
  u64 levels = 0;
  if (one == other && one == u8(one) * EVERY_BYTE && !(sources & LAST_POOLED)) {
    levels = level(one, 0) * EVERY_BYTE;
  } else {
    UNROLLED for (int pixel = 0; pixel < 8; ++pixel) {
      const u8 kept = sources & LAST_POOLED ? w.pooled[first + pixel] : 0;
      levels |= u64(max(kept, max(level(one, pixel), level(other, pixel)))) << 8 * pixel;
    }
  }
  UNROLLED for (int pixel = 0; pixel < 8; ++pixel) w.pooled[first + pixel] = levels >> 8 * pixel;
}

void pool_row(World& w, u32 sources, int row) {
  w.each(CHANNELS * WORDS_A_ROW,
         [&](int i) { pool_word(w, sources, i / WORDS_A_ROW, row, i % WORDS_A_ROW); });
}

// Keeps the newest screen from being painted over, and gives where it can be pooled from.
u32 set_screen_aside(World& w) {
  for (int row = 0; row < HEIGHT; ++row) pool_row(w, newest_screen(w), row);
  return LAST_POOLED;
}

// Tells `follow_up` what to pool. Rows that did not change are right only if that is as it was.
void choose_pooled(World& w, u32 sources) {
  if (sources != w.pooled_sources || sources & LAST_POOLED) w.changed_rows.fill(~0u);
  w.pooled_sources = u8(sources);
}
