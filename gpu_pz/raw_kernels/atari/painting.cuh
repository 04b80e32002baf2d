// Builds the beam's row in `m.line`, from left to right, and puts it on the screen if it differs.

#include "screen.cuh"

void begin_line(World& w, Line& line, u32 colours) {
  line = {Pixels{}, Pixels{}, colours, colours, 0};
  w.colour_changes[0] = 0;
}

// Even a full list can overflow: in a row that a frame stopped within, which has the changes of two
// frames, or if BRK pushes onto the colour registers. The rest of the row then keeps its colours.
void add_change(World& w, Line& line, int x, u32 colour) {
  if (line.changes == 2 * list_words(w)) return;
  w.colour_changes[line.changes / 2] |= (x | colour << 8) << line.changes % 2 * 16;
  w.colour_changes[line.changes / 2 + 1] = 0;
  ++line.changes;
}

// An ink takes its new colour at its next pixel, if it has one.
void recolour(World& w, Line& line, int from, int to, u32 colours) {
  NOT_UNROLLED for (u32 differing = colours ^ line.colours; differing;) {
    const int ink = lowest_bit(differing) / 8;
    differing = with_colour(differing, ink, 0);
    const Pixels inked = in_ink(line.low, line.high, ink) & before(w, to);
    const u32 colour = colour_of(colours, ink);
    if (!any(inked & before(w, from))) {
      line.first_colours = with_colour(line.first_colours, ink, colour);
    } else if (any(inked & ~before(w, from))) {
      add_change(w, line, leftmost(inked & ~before(w, from)), colour);
    } else {
      continue;
    }
    line.colours = with_colour(line.colours, ink, colour);
  }
}

// The two bits of each pixel's ink.
struct Inks {
  Pixels low, high;
};

void paint(World& w, Line& line, int from, int to, Inks inks, u32 colours) {
  const Pixels span = before(w, to) & ~before(w, from);
  line.low = line.low | (inks.low & span);
  line.high = line.high | (inks.high & span);
  if (colours != line.colours) recolour(w, line, from, to, colours);
}

void finish_line(World& w, const Line& line, int row) {
  // A row has not changed if only a colour that it does not use has.
  u32 colours = line.first_colours;
  UNROLLED for (int ink = 0; ink < INKS; ++ink) {
    if (!any(in_ink(line.low, line.high, ink) & before(w, WIDTH))) colours &= ~(255u << 8 * ink);
  }
  const u32* old = newest_row(w, row);
  const int room = list_words(w), listed = min(line.changes / 2 + 1, room);
  u32 differs = (colours ^ old[FIRST_COLOURS]) | (w.colour_changes[0] ^ old[CHANGES]);
  NOT_UNROLLED for (int i = 1; i < listed; ++i) differs |= w.colour_changes[i] ^ old[CHANGES + i];
  const Pixels moved =
      (line.low ^ pixels_from(old[LOW_BITS])) | (line.high ^ pixels_from(old[HIGH_BITS]));
  if (!differs && !any(moved & before(w, WIDTH))) return;
  u32* words = changing_row(w, row);
  UNROLLED for (int i = 0; i < WORDS_A_LINE; ++i) {
    words[LOW_BITS + i] = line.low[i];
    words[HIGH_BITS + i] = line.high[i];
  }
  words[FIRST_COLOURS] = colours;
  NOT_UNROLLED for (int i = 0; i < room; ++i) {
    words[CHANGES + i] = i < listed ? w.colour_changes[i] : 0;
  }
}

// A frame may stop within a row, and an unfinished one go on from there. The rest stays as it was.
CALLED void paint_as_it_was(World& w, Line& line, int row, int from, int to) {
  const u32* old = newest_row(w, row);
  const Inks inks = {pixels_from(old[LOW_BITS]), pixels_from(old[HIGH_BITS])};
  NOT_UNROLLED for (int x = from; x < to; ++x) {
    paint(w, line, x, x + 1, inks, with_colour(line.colours, ink_at(old, x), colour_at(w, old, x)));
  }
}
