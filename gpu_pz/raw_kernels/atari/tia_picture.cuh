// The TIA's beam. It lags behind the processor, and catches up in whole spans of pixels just before
// a register changes or a collision is read. Nothing happens outside the picture's lines.

#include "tia_shapes.cuh"

// A screen holds colour numbers, eight pixels to a word.
constexpr int WORDS_A_ROW = WIDTH / 8, PICTURE_CLOCKS = HEIGHT * CLOCKS_A_LINE;
constexpr u64 EVERY_BYTE = 0x0101010101010101;
constexpr int BLANKED_EDGE = 8;

u64 pixels_before(int x) { return x >= 64 ? ~0ull : x > 0 ? (1ull << x) - 1 : 0; }

bool overlap_anywhere(const World& w) {
  u64 twice = 0;
  UNROLLED for (int third = 0; third < THIRDS; ++third) {
    u64 once = 0;
    UNROLLED for (int object = 0; object < OBJECTS; ++object) {
      twice |= once & w.shapes[third][object];
      once |= w.shapes[third][object];
    }
  }
  return twice;
}

// Two bits for each collision register: those that it shows as D6 and D7.
u32 collisions_in(const World& w, int third, u64 span) {
  const auto shapes = w.shapes[third];
  const u64 p0 = shapes[PLAYER0] & span, p1 = shapes[PLAYER1] & span, ball = shapes[BALL] & span;
  const u64 m0 = shapes[MISSILE0] & span, m1 = shapes[MISSILE1] & span, pf = shapes[PLAYFIELD];
  const auto latch = [](int input, u64 d7, u64 d6) {
    return u32((d7 != 0) << 1 | (d6 != 0)) << 2 * input;
  };
  return latch(CXM0P, m0 & p1, m0 & p0) | latch(CXM1P, m1 & p0, m1 & p1) |
         latch(CXP0FB, p0 & pf, p0 & ball) | latch(CXP1FB, p1 & pf, p1 & ball) |
         latch(CXM0FB, m0 & pf, m0 & ball) | latch(CXM1FB, m1 & pf, m1 & ball) |
         latch(CXBLPF, ball & pf, 0) | latch(CXPPMM, p0 & p1, m0 & m1);
}

// The pixels that take each colour register. The rest are background.
struct Layers {
  u64 player0, player1, playfield;
};

Layers layers_in(const World& w, const Machine& m, int third) {
  const auto shapes = w.shapes[third];
  const u64 playfield = shapes[PLAYFIELD], behind = playfield | shapes[BALL];
  u64 first = shapes[PLAYER0] | shapes[MISSILE0], second = shapes[PLAYER1] | shapes[MISSILE1];
  const u32 control = w.tia[CTRLPF];
  if (control & PLAYFIELD_IN_FRONT && m.showing != bit(PLAYFIELD)) {
    return {first & ~behind, second & ~first & ~behind, behind};
  }
  if (control & SCORE_COLOURS) {
    const u64 left = pixels_before(WIDTH / 2 - 64 * third);
    first |= playfield & left;
    second |= playfield & ~left;
  }
  return {first, second & ~first, behind & ~first & ~second};
}

void note_changed(World& w, int row) { w.changed_rows[row / 32] |= bit(row % 32); }

// The pixels that are painted at once: a word of them on the GPU, and a vector on the CPU.
#ifdef __CUDACC__
using Stroke = u32;
constexpr Stroke NIBBLES = 0;
bool any(Stroke stroke) { return stroke; }
void fetch_ahead(const Stroke*) {}
#else
using Stroke = u32 __attribute__((vector_size(32), aligned(8), may_alias));
constexpr Stroke NIBBLES = {0, 4, 8, 12, 16, 20, 24, 28};
bool any(const Stroke& stroke) {
  using Words = u64 __attribute__((vector_size(32)));
  const Words words = Words(stroke);
  return words[0] | words[1] | words[2] | words[3];
}
// Rows come too slowly for the processor to see them as a stream.
void fetch_ahead(const Stroke* row) {
  for (int line = 0; line < 3; ++line) {
    __builtin_prefetch(reinterpret_cast<void*>(u64(row) + 4 * WIDTH + 64 * line), 1);
  }
}
#endif
constexpr int STROKE = sizeof(Stroke);

// Changes the bytes at the low bits of `where` by `value`. One product spreads four bits over a
// word.
void flip(Stroke& bytes, u32 where, u32 value) {
  bytes ^= (((Stroke{} + where) >> NIBBLES & 15) * 0x00204081 & 0x01010101) * value;
}

// Pixels before `black` are black.
void paint(World& w, const Machine& m, int row, int from, int to, int black) {
  constexpr u32 WHOLE = ~0u >> (32 - STROKE);
  const auto colour = [&](int name) { return (w.tia[name] & 0xfeu) | w.tia[COLOUR_LOST]; };
  const u32 background = colour(COLUBK), playfield = colour(COLUPF) ^ background;
  const u32 player0 = colour(COLUP0) ^ background, player1 = colour(COLUP1) ^ background;
  Stroke* strokes = reinterpret_cast<Stroke*>(&w.screens[w.chips[SCREEN]][row][0]);
  fetch_ahead(strokes);
  Stroke changed = {};
  UNROLLED for (int third = 0; third < THIRDS; ++third) {
    const int start = third * 64;
    const u64 span = pixels_before(to - start) & ~pixels_before(from - start);
    if (!span) continue;
    const Layers layers = layers_in(w, m, third);
    const u64 dark = pixels_before(black - start);
    for (int x = 0; x < min(64, WIDTH - start); x += STROKE) {
      const auto here = [&](u64 pixels) { return u32(pixels >> x) & WHOLE; };
      if (!here(span)) continue;
      Stroke pixels = Stroke{} + background * 0x01010101;
      flip(pixels, here(layers.playfield), playfield);
      if (here(layers.player0 | layers.player1)) {
        flip(pixels, here(layers.player0), player0);
        flip(pixels, here(layers.player1), player1);
      }
      const auto keep = [&](Stroke& bytes, u32 where) {
        if (where == WHOLE) return;
        Stroke mask = {};
        flip(mask, where, 255);
        bytes &= mask;
      };
      keep(pixels, here(~dark));
      Stroke difference = pixels ^ strokes[(start + x) / STROKE];
      keep(difference, here(span));
      strokes[(start + x) / STROKE] ^= difference;
      changed |= difference;
    }
  }
  w.changed_rows[row / 32] |= u32(any(changed)) << row % 32;
}

void sweep(World& w, Machine& m, int row, int from, int to) {
  const bool blank = w.tia[VBLANK] & ENABLED;
  if (!blank) {
    if (m.stale) refresh_shapes(w, m);
    if (m.showing & (m.showing - 1) && overlap_anywhere(w)) {
      for (int third = from / 64; third * 64 < to; ++third) {
        const u64 span = pixels_before(to - 64 * third) & ~pixels_before(from - 64 * third);
        w.chips[COLLISIONS] |= collisions_in(w, third, span);
      }
    }
  }
  // An HMOVE blackens the line's edge, where objects still collide.
  if (m.painting) paint(w, m, row, from, to, blank ? WIDTH : w.tia[BLANKING_EDGE] * BLANKED_EDGE);
  if (from < BLANKED_EDGE && to >= BLANKED_EDGE) w.tia[BLANKING_EDGE] = 0;
}

void show_first_copies(World& w, Machine& m) {
  m.stale |= w.tia[HIDDEN0] << PLAYER0 | w.tia[HIDDEN1] << PLAYER1;
  w.tia[HIDDEN0] = w.tia[HIDDEN1] = 0;
}

void latch_reflection(World& w, Machine& m) {
  const u32 wanted = w.tia[CTRLPF] & REFLECT_PLAYFIELD;
  m.stale |= (wanted != w.tia[REFLECTING]) << PLAYFIELD;
  w.tia[REFLECTING] = u8(wanted);
}

void move_right(World& w, Machine& m, int object, int pixels) {
  const int x = w.tia[POSITION + object] + pixels;
  w.tia[POSITION + object] = x < 0 ? x + WIDTH : x >= WIDTH ? x - WIDTH : x;
  m.stale |= (pixels != 0) << object;
}

void end_line(World& w, Machine& m) {
  latch_reflection(w, m);
  show_first_copies(w, m);
  if (w.tia[STARS]) {
    const int line = (w.tia[STARS] + 1) % 4;
    w.tia[STARS] = u8(4 + line);
    move_right(w, m, MISSILE0, line == 1 ? -33 : line == 2 ? 0 : line == 3 ? -17 : -18);
    m.stale |= bit(MISSILE0);
  }
}

CALLED void move_beam(World& w, Machine& m, int target) {
  while (m.beam < target) {
    const int row = u32(m.beam) / CLOCKS_A_LINE, start = row * CLOCKS_A_LINE + HORIZONTAL_BLANK;
    const int from = max(m.beam - start, 0), to = min(target - start, WIDTH);
    // A line ends only as the beam leaves it, which is after a write on its very last clock.
    if (row > 0 && m.beam == row * CLOCKS_A_LINE) end_line(w, m);
    if (from < to) sweep(w, m, row, from, to);
    m.beam = start + to;
    m.first_pixel = start;
  }
}

void catch_up(World& w, Machine& m, int clock) {
  const int target = min(clock - w.console[FIRST_LINE] * CLOCKS_A_LINE, PICTURE_CLOCKS);
  // Once a line has begun, nothing happens until its first pixel.
  if (target > m.beam && target > m.first_pixel) move_beam(w, m, target);
}
