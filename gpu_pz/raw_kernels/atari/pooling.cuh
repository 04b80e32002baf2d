// The brightest of the last screens at each pixel, in grey or in colour.

#include "console.cuh"

// What is pooled: bits 0 and 1 are the two screens, and the next two are those as they were
// earlier.
constexpr int EARLIER = 2;
constexpr u32 BOTH_SCREENS = 3, ANY_SOURCE = 15;
// It stands for whatever the last step pooled.
constexpr u32 LAST_POOLED = 16;
// In `w.pooled_sources`, it says that even the rows which did not change must be pooled.
constexpr u32 EVERY_ROW = 32;
// The columns of `w.palette`.
constexpr int GREY = 3, FIRST_CHANNEL = CHANNELS == 1 ? GREY : 0;

u32 newest_screen(const World& w) { return bit(w.chips[SCREEN]); }

// `w.pooled_rows` is a ring of as many rows as one row of an image can cover.
int pooled_row(int channel, int row) { return (channel * ROW_TAPS + row % ROW_TAPS) * WIDTH; }

const u32* row_of(const World& w, int source, int row) {
  const int screen = source % 2, start = row_offset(w, row);
  const bool is_kept = source >= EARLIER && has_changed(w, screen, row);
  return is_kept ? &w.earlier_screens[screen][start] : &w.screens[screen][start];
}

void pool_row(World& w, u32 sources, int channel, int row) {
  const auto shade = [&](u32 colour) { return w.palette[colour][FIRST_CHANNEL + channel]; };
  auto pooled = w.pooled_rows;
  const int first = pooled_row(channel, row);
  NOT_UNROLLED for (u32 left = sources; left; left &= left - 1) {
    const auto level = shades_of(w, row_of(w, lowest_bit(left), row), shade);
    const u8 kept = left == sources ? 0 : 255;
    w.each(WIDTH, [&](int x) { pooled[first + x] = max(u8(pooled[first + x] & kept), level(x)); });
  }
}

// Keeps the newest screen from being painted over, and gives where it can be pooled from.
u32 set_screen_aside(World& w) {
  const int screen = w.chips[SCREEN];
  NOT_UNROLLED for (int row = 0; row < w.console[HEIGHT]; ++row) keep_as_earlier(w, screen, row);
  w.changed_rows[screen].fill(~0u);
  return newest_screen(w) << EARLIER;
}

// Tells `follow_up` what to pool. With no source, the last image stays.
void choose_pooled(World& w, u32 wanted) {
  const u32 last = w.pooled_sources & ANY_SOURCE;
  u32 sources = wanted & ANY_SOURCE;
  if (sources && wanted & LAST_POOLED) sources |= (last & BOTH_SCREENS) << EARLIER;
  const bool as_before = sources == last && sources <= BOTH_SCREENS;
  w.pooled_sources = u8(sources | (as_before ? 0 : EVERY_ROW));
}
