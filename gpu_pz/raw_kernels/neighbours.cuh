// Exact nearest-neighbour search in the plane, for worlds of many agents.
//
// Points are sorted into the cells of a square grid, and a search widens a rectangle of them, on
// its nearest side each time, until no cell outside could hold a nearer point. The answer is that
// of comparing every pair: ordered by float distance, with ties to the lower index. Neither the
// grid nor the order of threads shows.

#pragma once

constexpr int NOBODY = -1;

// The K nearest points met so far, nearest first.
template <int K>
class Nearest {
  // A distance's bits above an index. Floats that are not negative order as their bits do.
  u64 keys[K];
  u64 too_far;

  static u64 key_of(float distance, int index) {
    return u64(bit_cast<u32>(distance)) << 32 | u32(index);
  }

  void make_way(int rank, u64 key) { keys[rank] = min(keys[rank], max(keys[rank - 1], key)); }

 public:
  explicit Nearest(float within) : too_far(key_of(abs(within), 0)) {
    for (int rank = 0; rank < K; ++rank) keys[rank] = too_far;
  }

  // The index of a point, or NOBODY if too few were in reach.
  int operator[](int rank) const { return keys[rank] == too_far ? NOBODY : int(u32(keys[rank])); }

  // No point beyond this distance can change the answer.
  float reach() const { return bit_cast<float>(u32(keys[K - 1] >> 32)); }

  // Ranks are rewritten a half at a time, since a computed position would take the keys out of
  // registers. A point that is too far leaves them as they are.
  void consider(float distance, int index) {
    constexpr int HALF = K / 2;
    const u64 key = key_of(distance, index);
    for (int rank = K - 1; rank >= max(HALF, 1); --rank) make_way(rank, key);
    if (HALF > 0 && key >= keys[max(HALF - 1, 0)]) return;
    for (int rank = HALF - 1; rank > 0; --rank) make_way(rank, key);
    keys[0] = min(keys[0], key);
  }
};

// Cells are sized so that the K nearest usually lie in the nine around a point.
constexpr int grid_side(int points, int k) {
  const int cells = points / max(1, (3 * k + 9) / 10);
  int side = 1;
  // A row has one more boundary than cells, and there is room for as many as there are points.
  while ((side + 1) * (side + 1) <= cells && (side + 1) * (side + 2) <= points && side < 256)
    ++side;
  return side;
}

template <int POINTS, int K, class Memory, class Where>
class NeighbourGrid {
  static constexpr int SIDE = grid_side(POINTS, K);
  // Memory holds the members in the order of their cells, their count, and each row's boundaries.
  static constexpr int COUNT = POINTS, BOUNDARIES = POINTS + 1;
  static_assert(K > 0 && Memory::size() >= 2 * POINTS + 2,
                "a neighbour grid needs K above 0, and an int32 field of 2 * POINTS + 2 values");
  // In cells. It is well above the rounding error of a coordinate or a distance.
  static constexpr float SLACK = 1e-3f;

  Memory memory;
  const Where where;
  const float cells_per_unit;

  // The members of a cell lie between its boundary and the next column's.
  static int boundary(int row, int column) { return BOUNDARIES + row * (SIDE + 1) + column; }

  float in_cells(float coordinate) const {
    return clamp(coordinate * cells_per_unit, 0.0f, float(SIDE));
  }

  static int cell_of(float in_cells) { return min(int(in_cells), SIDE - 1); }

  // The boundary after a point's cell. It holds the cell's size, then its start, and at last its
  // end.
  int& cursor(Vec2 at) {
    return memory[boundary(cell_of(in_cells(at.y)), cell_of(in_cells(at.x)) + 1)];
  }

  // No span crosses rows, so each row claims its room by itself and there is no long serial sum.
  void lay_out_row(int row) {
    int size = 0;
    for (int column = 1; column <= SIDE; ++column) size += memory[boundary(row, column)];
    int start = atomic_add(memory[COUNT], size);
    for (int column = 0; column <= SIDE; ++column) {
      const int members = memory[boundary(row, column)];
      memory[boundary(row, column)] = start;
      start += members;
    }
  }

  // Neighbouring cells along one axis, from `first` to `last`.
  struct Span {
    int first, last;

    // Those that come within `radius` of a coordinate which lies among them.
    Span near(float in_cells, float radius) const {
      if constexpr (SIDE == 1) return *this;
      return {min(int(max(in_cells - radius, float(first))), last),
              int(min(in_cells + radius, float(last)))};
    }

    // How far the nearest cell outside is, on each side. The grid's edges hide nothing.
    float room_before(float in_cells) const {
      return first > 0 ? in_cells - float(first) : LARGEST_FLOAT;
    }
    float room_after(float in_cells) const {
      return last < SIDE - 1 ? float(last + 1) - in_cells : LARGEST_FLOAT;
    }

    // Takes in one more cell, and returns that one.
    Span widen(bool before) {
      const int added = before ? --first : ++last;
      return {added, added};
    }
  };

  // It starts with the middle row: near points that come early spare the farther ones an insertion.
  void search(Nearest<K>& found, Vec2 from, int skip, Span rows, Span columns) const {
    const int middle = u32(rows.first + rows.last) / 2;
    float too_far = square_beyond(found.reach());
    int row = middle;
    NOT_UNROLLED do {
      const int end = memory[boundary(row, columns.last + 1)];
      NOT_UNROLLED for (int place = memory[boundary(row, columns.first)]; place < end; ++place) {
        const int point = memory[place];
        const float square = length_squared(where(point) - from);
        if (square > too_far || point == skip) continue;
        found.consider(sqrt(square), point);
        too_far = square_beyond(found.reach());
      }
      row = row < rows.last ? row + 1 : rows.first;
      // clang-format off
    } while (row != middle);
    // clang-format on
  }

  // The root of any larger square exceeds `distance`, however it is rounded.
  static float square_beyond(float distance) { return distance * 1.000001f * distance; }

 public:
  template <class IsMember>
  NeighbourGrid(World& w, Memory memory, float extent, Where where, IsMember is_member)
      : memory(memory), where(where), cells_per_unit(max(float(SIDE) / extent, 0.0f)) {
    w.each(boundary(SIDE, 0) - COUNT, [&](int i) { memory[COUNT + i] = 0; });
    w.each(POINTS, [&](int point) {
      if (is_member(point)) atomic_add(cursor(where(point)), 1);
    });
    w.each(SIDE, [&](int row) { lay_out_row(row); });
    w.each(POINTS, [&](int point) {
      if (is_member(point)) memory[atomic_add(cursor(where(point)), 1)] = point;
    });
  }

  // The members, in no fixed order but with neighbours together. Searching from them in this order
  // keeps the threads of a warp in the same cells.
  int size() const { return memory[COUNT]; }
  int member(int place) const { return memory[place]; }

  // The K members nearest to `from`, other than `skip`, that are strictly closer than `within`.
  Nearest<K> nearest(Vec2 from, int skip = NOBODY, float within = LARGEST_FLOAT) const {
    Nearest<K> found(within);
    const float x = in_cells(from.x), y = in_cells(from.y);
    const auto reach = [&] { return found.reach() * cells_per_unit + SLACK; };
    const Span all{0, SIDE - 1};
    Span rows = all.near(y, min(reach(), 1.0f)), columns = all.near(x, min(reach(), 1.0f));
    for (Span new_rows = rows, new_columns = columns;;) {
      search(found, from, skip, new_rows, new_columns);
      const float left = columns.room_before(x), right = columns.room_after(x);
      const float below = rows.room_before(y), above = rows.room_after(y);
      const float room = min(min(left, right), min(below, above));
      if (room == LARGEST_FLOAT || reach() < room) return found;
      // Of the cells that come in, only those that the circle of reach cuts can hold a nearer
      // point.
      const float chord = sqrt((reach() + room) * (reach() - room)) + SLACK;
      const bool sideways = room == min(left, right);
      new_rows = sideways ? rows.near(y, chord) : rows.widen(room == below);
      new_columns = sideways ? columns.widen(room == left) : columns.near(x, chord);
    }
  }
};

// Sorts the points 0 to POINTS - 1 for which is_member(i) holds, for searches of the K nearest.
// where(i) gives a Vec2. Points outside the square from 0 to `extent` are found too, more slowly.
// `memory` is an int32 scratch field of 2 * POINTS + 2 values.
template <int POINTS, int K, class Memory, class Where, class IsMember>
NeighbourGrid<POINTS, K, Memory, Where> neighbour_grid(World& w, Memory memory, float extent,
                                                       Where where, IsMember is_member) {
  return {w, memory, extent, where, is_member};
}
