// The TIA's beam. It lags behind the processor, and catches up in whole spans of pixels just before
// a register changes or a collision is read. Nothing happens outside the picture's lines.

#include "painting.cuh"
#include "tia_shapes.cuh"

constexpr int BLANKED_EDGE = 8;

Pixels overlaps(const Machine& m) {
  Pixels once = m.shapes[0], twice = Pixels{};
  UNROLLED for (int object = 1; object < OBJECTS; ++object) {
    twice = twice | (once & m.shapes[object]);
    once = once | m.shapes[object];
  }
  return twice;
}

// Two bits for each collision register: those that it shows as D6 and D7.
u32 collisions_in(const Machine& m, Pixels span) {
  const auto in_span = [&](int object) { return m.shapes[object] & span; };
  const Pixels p0 = in_span(PLAYER0), p1 = in_span(PLAYER1), ball = in_span(BALL);
  const Pixels m0 = in_span(MISSILE0), m1 = in_span(MISSILE1), pf = in_span(PLAYFIELD);
  const auto latch = [](int input, Pixels d7, Pixels d6) {
    return u32(any(d7) << 1 | any(d6)) << 2 * input;
  };
  return latch(CXM0P, m0 & p1, m0 & p0) | latch(CXM1P, m1 & p0, m1 & p1) |
         latch(CXP0FB, p0 & pf, p0 & ball) | latch(CXP1FB, p1 & pf, p1 & ball) |
         latch(CXM0FB, m0 & pf, m0 & ball) | latch(CXM1FB, m1 & pf, m1 & ball) |
         latch(CXBLPF, ball & pf, Pixels{}) | latch(CXPPMM, p0 & p1, m0 & m1);
}

// The inks are COLUBK, COLUPF, COLUP1 and COLUP0, each of which covers those before it.
u32 ink_colours(const World& w) {
  const u32 colours =
      w.tia[COLUBK] | w.tia[COLUPF] << 8 | w.tia[COLUP1] << 16 | u32(w.tia[COLUP0]) << 24;
  return (colours & 0xfefefefe) | (w.tia[COLOUR_LOST] & 1) * 0x01010101;
}

bool only_playfield_is_enabled(const World& w) {
  bool other = false;
  UNROLLED for (int object = PLAYER0; object <= BALL; ++object) other |= is_enabled(w, object);
  return !other;
}

Inks inks_of(const World& w, const Machine& m) {
  const Pixels playfield = m.shapes[PLAYFIELD], behind = playfield | m.shapes[BALL];
  Pixels first = m.shapes[PLAYER0] | m.shapes[MISSILE0];
  Pixels second = m.shapes[PLAYER1] | m.shapes[MISSILE1];
  const u32 control = w.tia[CTRLPF];
  if (control & SCORE_COLOURS &&
      (!(control & PLAYFIELD_IN_FRONT) || only_playfield_is_enabled(w))) {
    first = first | (playfield & before(w, WIDTH / 2));
    second = second | playfield;
  } else if (control & PLAYFIELD_IN_FRONT) {
    return {first | behind, (first | second) & ~behind};
  }
  return {first | (behind & ~second), first | second};
}

// Pixels before `black` are black.
void paint_span(World& w, Machine& m, int from, int to, int black) {
  const u32 colours = ink_colours(w);
  if (from == 0) begin_line(w, m.line, black ? with_colour(colours, 0, 0) : colours);
  const int lit = clamp(black, from, to);
  if (from < lit)
    paint(w, m.line, from, lit, {Pixels{}, Pixels{}}, with_colour(m.line.colours, 0, 0));
  if (lit < to) paint(w, m.line, lit, to, inks_of(w, m), colours);
  if (to == WIDTH) finish_line(w, m.line, m.row);
}

void sweep(World& w, Machine& m, int from, int to, bool painting) {
  const bool blank = w.tia[VBLANK] & ENABLED;
  if (!blank) {
    if (m.stale) refresh_shapes(w, m);
    const Pixels span = before(w, to) & ~before(w, from);
    if (RARELY(any(overlaps(m) & span))) w.chips[COLLISIONS] |= collisions_in(m, span);
  }
  // An HMOVE blackens the line's edge, where objects still collide.
  if (painting) paint_span(w, m, from, to, blank ? WIDTH : w.tia[BLANKING_EDGE] * BLANKED_EDGE);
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
  const u32 turning = (w.tia[CTRLPF] & REFLECT_PLAYFIELD) ^ w.tia[REFLECTING];
  if (!RARELY(turning | w.tia[HIDDEN0] | w.tia[HIDDEN1] | w.tia[STARS])) return;
  latch_reflection(w, m);
  show_first_copies(w, m);
  if (w.tia[STARS]) {
    const int line = (w.tia[STARS] + 1) % 4;
    w.tia[STARS] = u8(4 + line);
    move_right(w, m, MISSILE0, line == 1 ? -33 : line == 2 ? 0 : line == 3 ? -17 : -18);
    m.stale |= bit(MISSILE0);
  }
}

// Between frames the beam is a count of the picture's colour clocks.
void place_beam(const World& w, Machine& m, int clocks) {
  m.row = min(max(clocks - 1, 0) / CLOCKS_A_LINE, w.console[HEIGHT] - 1);
  m.x = clamp(clocks - m.row * CLOCKS_A_LINE - HORIZONTAL_BLANK, 0, WIDTH);
  m.row_start = (w.console[FIRST_LINE] + m.row) * CLOCKS_A_LINE + HORIZONTAL_BLANK;
  m.beam_due = m.row_start + m.x;
}

int beam_clocks(const Machine& m) { return m.row * CLOCKS_A_LINE + HORIZONTAL_BLANK + m.x; }

void move_beam(World& w, Machine& m, int clock, bool painting) {
  do {
    const int to = min(clock - m.row_start, WIDTH);
    if (m.x < to) sweep(w, m, m.x, to, painting);
    m.x = to;
    // A line ends only as the beam leaves it, which is after a write on its very last clock.
    if (clock <= m.row_start + WIDTH) break;
    if (m.row == w.console[HEIGHT] - 1) {
      m.beam_due = NEVER;
      return;
    }
    end_line(w, m);
    ++m.row;
    m.row_start += CLOCKS_A_LINE;
    m.x = 0;
  } while (clock > m.row_start);
  m.beam_due = m.row_start + m.x;
}

#ifdef __CUDACC__
void catch_up(World& w, Machine& m, int clock) {
  if (clock > m.beam_due) move_beam(w, m, clock, m.painting);
}
#else
template <bool PAINTING>
CALLED void move_beam(World& w, Machine& m, int clock) {
  move_beam(w, m, clock, PAINTING);
}

void catch_up(World& w, Machine& m, int clock) {
  if (clock > m.beam_due) m.painting ? move_beam<true>(w, m, clock) : move_beam<false>(w, m, clock);
}
#endif

bool is_within_row(const Machine& m) { return m.x > 0 && m.x < WIDTH; }

void resume_painting(World& w, Machine& m) {
  if (!is_within_row(m)) return;
  begin_line(w, m.line, 0);
  paint_as_it_was(w, m.line, m.row, 0, m.x);
}

void stop_painting(World& w, Machine& m) {
  if (!is_within_row(m)) return;
  paint_as_it_was(w, m.line, m.row, m.x, WIDTH);
  finish_line(w, m.line, m.row);
}
