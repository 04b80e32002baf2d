// Exact nearest-neighbour search in the plane, for worlds of many agents.
//
// Points are sorted into the cells of a square grid, and a search widens ring by ring until no
// farther cell could hold a nearer point. The answer is that of comparing every pair: ordered by
// float distance, with ties to the lower index. Neither the grid nor the order of threads shows.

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

 public:
  explicit Nearest(float within) : too_far(key_of(abs(within), 0)) {
    for (int rank = 0; rank < K; ++rank) keys[rank] = too_far;
  }

  // The index of a point, or NOBODY if too few were in reach.
  int operator[](int rank) const { return keys[rank] == too_far ? NOBODY : int(u32(keys[rank])); }

  // No point beyond this distance can change the answer.
  float reach() const { return bit_cast<float>(u32(keys[K - 1] >> 32)); }

  // Every rank is rewritten, since a computed position would take the keys out of registers.
  void consider(float distance, int index) {
    const u64 key = key_of(distance, index);
    if (key >= keys[K - 1]) return;
    for (int rank = K - 1; rank > 0; --rank) keys[rank] = min(keys[rank], max(keys[rank - 1], key));
    keys[0] = min(keys[0], key);
  }
};

// Cells are sized so that the K nearest usually lie in the nine around a point.
constexpr int grid_side(int points, int k) {
  const int cells = points / max(2, k * 2 / 5);
  int side = 1;
  while ((side + 1) * (side + 1) <= cells && side < 256) ++side;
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

  // How far along one axis the nearest cell outside the ring is. The grid's edges hide nothing.
  static float clearance(float in_cells, int ring) {
    const int low = cell_of(in_cells) - ring, high = cell_of(in_cells) + ring + 1;
    return min(low > 0 ? in_cells - float(low) : LARGEST_FLOAT,
               high < SIDE ? float(high) - in_cells : LARGEST_FLOAT);
  }

  void search_span(Nearest<K>& found, Vec2 from, int skip, int row, int first, int last) const {
    const int end = memory[boundary(row, clamp(last + 1, 0, SIDE))];
    for (int place = memory[boundary(row, clamp(first, 0, SIDE))]; place < end; ++place) {
      const int point = memory[place];
      if (point != skip) found.consider(length(where(point) - from), point);
    }
  }

 public:
  template <class IsMember>
  NeighbourGrid(World& w, Memory memory, float extent, Where where, IsMember is_member)
      : memory(memory), where(where), cells_per_unit(float(SIDE) / extent) {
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
    const int column = cell_of(x), middle = cell_of(y);
    for (int ring = 1;; ++ring) {
      for (int row = max(middle - ring, 0); row <= min(middle + ring, SIDE - 1); ++row) {
        const bool whole = ring == 1 || abs(row - middle) == ring;
        const int left = column - ring, right = column + ring;
        search_span(found, from, skip, row, left, whole ? right : left);
        if (!whole) search_span(found, from, skip, row, right, right);
      }
      const float clear = min(clearance(x, ring), clearance(y, ring));
      if (clear == LARGEST_FLOAT || found.reach() * cells_per_unit < clear - SLACK) return found;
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
