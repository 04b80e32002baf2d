// How `w.screens` keeps a row of 160 pixels in up to 80 bytes.
//
// Two bits say which of four inks a pixel is in, as the TIA picks among its colour registers. Then
// come the colour that each ink starts with, and a list of changes: from this pixel on, the ink
// that it is in has that colour. A full list has room for a write on every third cycle, which is
// as fast as the 6502 can store. A screen has the same size whatever its height, so that games
// share a build, and a taller one has shorter lists.

#include "machine.cuh"

// A row's words. envs/_atari/rows.py reads them too.
constexpr int LOW_BITS = 0, HIGH_BITS = WORDS_A_LINE, FIRST_COLOURS = 2 * WORDS_A_LINE;
constexpr int CHANGES = FIRST_COLOURS + 1;
constexpr int INKS = 4;

int row_offset(const World& w, int row) { return row * w.console[ROW_WORDS]; }

// Each holds two changes.
int list_words(const World& w) { return w.console[ROW_WORDS] - CHANGES; }

const u32* newest_row(const World& w, int row) {
  return &w.screens[w.chips[SCREEN]][row_offset(w, row)];
}

// `colours` has a byte for each ink.
u32 colour_of(u32 colours, int ink) { return colours >> 8 * ink & 255; }

u32 with_colour(u32 colours, int ink, u32 colour) {
  return (colours & ~(255u << 8 * ink)) | colour << 8 * ink;
}

// For one word of pixels, or for all of them.
template <class Bits>
Bits in_ink(Bits low, Bits high, int ink) {
  return (ink & 1 ? low : ~low) & (ink & 2 ? high : ~high);
}

int ink_at(const u32* row, u32 x) {
  return (row[LOW_BITS + x / 32] >> x % 32 & 1) | (row[HIGH_BITS + x / 32] >> x % 32 & 1) << 1;
}

// Calls f(x, colour) for each. Pixel 0 never needs one, so it ends the list.
template <class F>
void for_each_change(const World& w, const u32* row, F f) {
  NOT_UNROLLED for (int i = 0; i < 2 * list_words(w); ++i) {
    const u32 change = row[CHANGES + i / 2] >> i % 2 * 16;
    if (!(change & 255)) return;
    f(int(change & 255), change >> 8 & 255);
  }
}

u32 colour_at(const World& w, const u32* row, int x) {
  const int ink = ink_at(row, x);
  u32 found = colour_of(row[FIRST_COLOURS], ink);
  for_each_change(w, row, [&](int from, u32 colour) {
    if (from <= x && ink_at(row, from) == ink) found = colour;
  });
  return found;
}

// A function from x to `shade` of that pixel's colour, which must be a byte.
#ifdef __CUDACC__

template <class Shade>
auto shades_of(const World& w, const u32* row, Shade shade) {
  return [=, &w](int x) { return u8(shade(colour_at(w, row, x))); };
}

#else

struct Shades {
  // A byte for each of a word's 32 pixels.
  using Bytes = u32 __attribute__((vector_size(32)));
  Bytes words[WORDS_A_LINE];

  u8 operator()(int x) const { return reinterpret_cast<const u8*>(words)[x]; }

  // One product spreads four bits over four bytes.
  void fill(int word, u32 where, u32 value) {
    constexpr Bytes NIBBLES = {0, 4, 8, 12, 16, 20, 24, 28};
    const Bytes ones = ((Bytes{} + where) >> NIBBLES & 15) * 0x00204081 & 0x01010101;
    words[word] ^= (words[word] ^ value * 0x01010101) & ones * 255;
  }
};

template <class Shade>
Shades shades_of(const World& w, const u32* row, Shade shade) {
  Shades shades;
  const auto fill_from = [&](int x, int ink, u32 colour) {
    const u32 value = shade(colour);
    for (int word = x / 32; word < WORDS_A_LINE; ++word) {
      const u32 inked = in_ink(row[LOW_BITS + word], row[HIGH_BITS + word], ink);
      if (inked) shades.fill(word, inked & ~0u << max(x - 32 * word, 0), value);
    }
  };
  const u32 first = row[FIRST_COLOURS];
  for (auto& word : shades.words) word = Shades::Bytes{} + shade(colour_of(first, 0)) * 0x01010101u;
  for (int ink = 1; ink < INKS; ++ink) fill_from(0, ink, colour_of(first, ink));
  for_each_change(w, row, [&](int x, u32 colour) { fill_from(x, ink_at(row, x), colour); });
  return shades;
}

#endif

void keep_as_earlier(World& w, int screen, int row) {
  const int start = row_offset(w, row), words = w.console[ROW_WORDS];
  const u32* __restrict from = &w.screens[screen][start];
  u32* __restrict to = &w.earlier_screens[screen][start];
  for (int word = 0; word < words; ++word) to[word] = from[word];
}

bool has_changed(const World& w, int screen, int row) {
  return w.changed_rows[screen][row / 32] >> row % 32 & 1;
}

// Gives the newest screen's row to be written. What it held before this step may yet be pooled.
u32* changing_row(World& w, int row) {
  const int screen = w.chips[SCREEN];
  if (OBS_TYPE == AS_STACK && !has_changed(w, screen, row)) {
    w.changed_rows[screen][row / 32] |= 1u << row % 32;
    keep_as_earlier(w, screen, row);
  }
  return &w.screens[screen][row_offset(w, row)];
}
