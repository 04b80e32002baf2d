// The pixels of a line that each object covers. The tables are from envs/_atari/shapes.py.

#include "machine.cuh"

int player_scale(u32 nusiz) { return nusiz % 8 == 5 ? 2 : nusiz % 8 == 7 ? 4 : 1; }

// Copies lie a multiple of 16 pixels apart, so one word that repeats along the line serves all.
Pixels copies_of(const World& w, u32 pattern, u32 x, u32 nusiz, bool hidden) {
  const u32 rotated = pattern << x % 32 | pattern >> -x % 32;
  return pixels_from(w.copies[hidden][nusiz % 8][x][0]) & rotated;
}

u32 player_graphics(const World& w, int n) {
  return w.tia[w.tia[VDELP0 + n] & 1 ? OLD_GRP0 + n : GRP0 + n];
}

Pixels player_shape(const World& w, int n) {
  const u32 nusiz = w.tia[NUSIZ0 + n], scale = player_scale(nusiz);
  const bool reflected = w.tia[REFP0 + n] & REFLECT_PLAYER;
  const u32 pattern = w.graphics[scale / 2][reflected][player_graphics(w, n)];
  // Wide players start a pixel late.
  const u32 x = w.tia[POSITION + PLAYER0 + n] + (scale > 1);
  return copies_of(w, pattern, x, nusiz, w.tia[HIDDEN0 + n]);
}

u32 bar(u32 size_register) { return (1u << (1 << (size_register >> 4 & 3))) - 1; }

Pixels missile_shape(const World& w, int n) {
  constexpr u32 WIDENED = 5, MISSING = 6;
  const u32 nusiz = w.tia[NUSIZ0 + n], stars = n == 0 ? w.tia[STARS] : 0;
  const u32 pattern = stars == MISSING ? 0 : bar(nusiz | (stars == WIDENED) << 4);
  const u32 copies = player_scale(nusiz) > 1 ? 0 : nusiz;
  return copies_of(w, pattern * 0x10001, w.tia[POSITION + MISSILE0 + n], copies, false);
}

Pixels playfield_shape(const World& w) {
  const auto part = [&](int n) {
    return pixels_from(w.playfields[w.tia[REFLECTING] & 1][n][w.tia[PF0 + n]][0]);
  };
  return part(0) | part(1) | part(2);
}

bool is_enabled(const World& w, int object) {
  if (object <= PLAYER1) return player_graphics(w, object);
  if (object == BALL) return w.tia[w.tia[VDELBL] & 1 ? OLD_ENABL : ENABL] & ENABLED;
  if (object == PLAYFIELD) return w.tia[PF0] >> 4 | w.tia[PF1] | w.tia[PF2];
  return w.tia[ENAM0 + object - MISSILE0] & ~w.tia[RESMP0 + object - MISSILE0] & ENABLED;
}

Pixels shape_of(const World& w, int object) {
  if (object == PLAYFIELD) return playfield_shape(w);
  if (!is_enabled(w, object)) return Pixels{};
  if (object == BALL) return copies_of(w, bar(w.tia[CTRLPF]), w.tia[POSITION + BALL], 0, false);
  return object <= PLAYER1 ? player_shape(w, object) : missile_shape(w, object - MISSILE0);
}

// Registers change several times between two pixels, so shapes wait until they are needed.
void refresh_shapes(const World& w, Machine& m) {
  UNROLLED for (int object = 0; object < OBJECTS; ++object) {
    if (m.stale & bit(object)) m.shapes[object] = shape_of(w, object);
  }
  m.stale = 0;
}
