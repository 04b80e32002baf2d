// The pixels of a line that each object covers: 160 bits in three words, leftmost lowest.

#include "machine.cuh"
#include "tia_registers.cuh"

constexpr int THIRDS = 3;

struct Shape {
  u64 left, middle, right;
};

u32 reversed_byte(u32 byte) {
  return ((byte * 0x0802 & 0x22110) | (byte * 0x8020 & 0x88440)) * 0x10101 >> 16 & 255;
}

u64 each_bit_twice(u32 byte) {
  u32 spread = (byte | byte << 4) & 0x0f0f;
  spread = (spread | spread << 2) & 0x3333;
  return ((spread | spread << 1) & 0x5555) * 3;
}

u64 each_bit_four_times(u64 sixteen) {
  u64 spread = (sixteen | sixteen << 24) & 0x000000ff000000ff;
  spread = (spread | spread << 12) & 0x000f000f000f000f;
  spread = (spread | spread << 6) & 0x0303030303030303;
  return ((spread | spread << 3) & 0x1111111111111111) * 15;
}

u64 shifted(u64 pattern, int by) {
  return u32(by) < 64 ? pattern << by : u32(-by) < 64 ? pattern >> -by : 0;
}

// What passes the right edge comes back on the left.
void stamp(Shape& shape, u64 pattern, int x) {
  shape.left |= shifted(pattern, x) | shifted(pattern, x - WIDTH);
  shape.middle |= shifted(pattern, x - 64);
  shape.right |= u32(shifted(pattern, x - 128));
}

// For each value of NUSIZ's low bits, a digit says which of the copies 16, 32 and 64 pixels on
// exist.
u32 later_copies(u32 nusiz) { return 0x06043210 >> nusiz % 8 * 4 & 7; }
int player_scale(u32 nusiz) { return nusiz % 8 == 5 ? 2 : nusiz % 8 == 7 ? 4 : 1; }

Shape with_copies(u64 pattern, int x, u32 nusiz, bool first) {
  const u32 later = later_copies(nusiz);
  Shape shape = {};
  stamp(shape, pattern * (first | (later & 1) << 16 | u64(later & 2) << 31), x);
  if (later & 4) stamp(shape, pattern, (x + 64) % WIDTH);
  return shape;
}

u32 player_graphics(const World& w, int n) {
  return w.tia[w.tia[VDELP0 + n] & 1 ? OLD_GRP0 + n : GRP0 + n];
}

Shape player_shape(const World& w, int n) {
  const u32 graphics = player_graphics(w, n), nusiz = w.tia[NUSIZ0 + n];
  u64 pattern = w.tia[REFP0 + n] & REFLECT_PLAYER ? graphics : reversed_byte(graphics);
  // Wide players start a pixel late.
  if (player_scale(nusiz) == 2) pattern = each_bit_twice(u32(pattern)) << 1;
  if (player_scale(nusiz) == 4) pattern = each_bit_four_times(pattern) << 1;
  return with_copies(pattern, w.tia[POSITION + PLAYER0 + n], nusiz, !w.tia[HIDDEN0 + n]);
}

u64 bar(u32 size_register) { return (1u << (1 << (size_register >> 4 & 3))) - 1; }

Shape missile_shape(const World& w, int n) {
  constexpr u32 WIDENED = 5, MISSING = 6;
  const u32 nusiz = w.tia[NUSIZ0 + n], stars = n == 0 ? w.tia[STARS] : 0;
  const u64 pattern = stars == MISSING ? 0 : bar(nusiz | (stars == WIDENED) << 4);
  return with_copies(pattern, w.tia[POSITION + MISSILE0 + n], nusiz, true);
}

Shape playfield_shape(const World& w) {
  const u32 first = w.tia[PF0], second = w.tia[PF1], third = w.tia[PF2];
  const u64 half = first >> 4 | reversed_byte(second) << 4 | third << 12;
  const u64 mirrored = reversed_byte(third) | second << 8 | (reversed_byte(first) & 15) << 16;
  const u64 whole = half | (w.tia[REFLECTING] ? mirrored : half) << 20;
  return {each_bit_four_times(whole & 0xffff), each_bit_four_times(whole >> 16 & 0xffff),
          each_bit_four_times(whole >> 32)};
}

bool is_enabled(const World& w, int object) {
  if (object <= PLAYER1) return player_graphics(w, object);
  if (object == BALL) return w.tia[w.tia[VDELBL] & 1 ? OLD_ENABL : ENABL] & ENABLED;
  if (object == PLAYFIELD) return w.tia[PF0] >> 4 | w.tia[PF1] | w.tia[PF2];
  return w.tia[ENAM0 + object - MISSILE0] & ~w.tia[RESMP0 + object - MISSILE0] & ENABLED;
}

Shape shape_of(const World& w, int object) {
  if (object <= PLAYER1) return player_shape(w, object);
  if (object == BALL) return with_copies(bar(w.tia[CTRLPF]), w.tia[POSITION + BALL], 0, true);
  return object == PLAYFIELD ? playfield_shape(w) : missile_shape(w, object - MISSILE0);
}

// Registers change several times between two pixels, so shapes wait until they are needed.
void refresh_shapes(World& w, Machine& m) {
  UNROLLED for (int object = 0; object < OBJECTS; ++object) {
    if (!(m.stale & bit(object))) continue;
    const bool enabled = is_enabled(w, object);
    const Shape shape = enabled ? shape_of(w, object) : Shape{};
    w.shapes[0][object] = shape.left;
    w.shapes[1][object] = shape.middle;
    w.shapes[2][object] = shape.right;
    m.showing = (m.showing & ~bit(object)) | enabled << object;
  }
  m.stale = 0;
}
