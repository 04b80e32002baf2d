// Shares a table of numbers among blocks of lanes. A lane is a thread on the GPU, and a place in a
// vectorised loop on the CPU. Each takes the same cells in the same order on both.

// A block has `part_rows` rows of `width` columns. There is a part even if there are no rows.
struct Tiling {
  i64 rows, columns, part_rows, width, parts;
};

// One block's cells. Its lanes lie over `depth` whole rows at a time, and move down together.
struct Patch {
  i64 part, first_row, end_row, first_column, columns;
  int width, depth;

  Patch(const Tiling& tiling, i64 block) : columns(tiling.columns) {
    const i64 across = (columns + tiling.width - 1) / tiling.width;
    part = block / across;
    first_row = part * tiling.part_rows;
    end_row = first_row + smaller(tiling.part_rows, tiling.rows - first_row);
    first_column = block % across * tiling.width;
    width = int(smaller(tiling.width, columns - first_column));
    depth = LANES / int(tiling.width);
  }

  int lanes() const { return depth * width; }
  bool is_first() const { return part == 0 && first_column == 0; }
  static i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
};

#ifdef __CUDACC__

#define SHARED __shared__
#define COMPILED_ONCE

// A variable of which each lane has its own.
template <class T>
struct Own {
  T value;
  T& operator[](int) { return value; }
};

inline void barrier() { __syncthreads(); }

template <class F>
void each_lane(int count, F visit) {
  if (int(threadIdx.x) < count) visit(int(threadIdx.x));
}

// Calls visit(lane, the cell's index in the table, its row).
template <class F>
void each_cell(const Patch& patch, F visit) {
  each_lane(patch.lanes(), [&](int lane) {
    const i64 column = patch.first_column + lane % patch.width;
    UNROLLED
    for (i64 row = patch.first_row + lane / patch.width; row < patch.end_row; row += patch.depth) {
      visit(lane, row * patch.columns + column, row);
    }
  });
}

template <int ABREAST = 1, class F>
void each_value(const Patch& patch, F visit) {
  each_cell(patch, [&](int lane, i64 index, i64) { visit(lane, index); });
}

#else

#define SHARED alignas(64)
#define COMPILED_ONCE __attribute__((noinline))

template <class T>
struct alignas(64) Own {
  T values[LANES];
  T& operator[](int lane) { return values[lane]; }
};

inline void barrier() {}

template <class F>
void each_lane(int count, F visit) {
  INDEPENDENT
  for (int lane = 0; lane < count; ++lane) visit(lane);
}

// `each_cell` without the row, in longer loops. The lanes must lie on neighbouring cells: the patch
// is as wide as the table, or one row deep. A lane that takes several cells `ABREAST` keeps its own
// variables in registers between them.
template <int ABREAST = 1, class F>
void each_value(const Patch& patch, F visit) {
  i64 row = patch.first_row;
  for (; ABREAST > 1 && row + ABREAST * patch.depth <= patch.end_row;
       row += ABREAST * patch.depth) {
    const i64 first = row * patch.columns + patch.first_column, step = patch.depth * patch.columns;
    each_lane(patch.lanes(), [&](int lane) {
      UNROLLED
      for (int i = 0; i < ABREAST; ++i) visit(lane, first + i * step + lane);
    });
  }
  for (; row < patch.end_row; row += patch.depth) {
    const i64 first = row * patch.columns + patch.first_column;
    const int lanes = int(Patch::smaller(patch.depth, patch.end_row - row)) * patch.width;
    each_lane(lanes, [&](int lane) { visit(lane, first + lane); });
  }
}

template <class F>
void each_cell(const Patch& patch, F visit) {
  if (patch.columns == 1) return each_value(patch, [&](int lane, i64 i) { visit(lane, i, i); });
  int first_lane = 0;
  for (i64 row = patch.first_row; row < patch.end_row; ++row) {
    const i64 first = row * patch.columns + patch.first_column;
    each_lane(patch.width, [&](int i) { visit(first_lane + i, first + i, row); });
    first_lane = first_lane + patch.width == patch.lanes() ? 0 : first_lane + patch.width;
  }
}

// The copy of the arguments lets the compiler see that no output overlaps them.
template <class Args, void KERNEL(const Args&, const Patch&)>
__attribute__((flatten)) void run_blocks(const void* shared, i64 begin, i64 end, int) {
  const FlushSubnormals flush;
  const Args args = *static_cast<const Args*>(shared);
  for (i64 block = begin; block < end; ++block) KERNEL(args, Patch(args.tiling, block));
}

#endif

// Calls visit(column) for a block that lies on one row.
template <class F>
void each_column(const Patch& patch, F visit) {
  each_lane(patch.width, [&](int lane) { visit(patch.first_column + lane); });
}

// Copies the values of the first `width` lanes to the others of the same columns.
template <class T>
COMPILED_ONCE void spread(const Patch patch, Own<T>& own) {
  SHARED T values[LANES];
  each_lane(patch.width, [&](int lane) { values[lane] = own[lane]; });
  for (int filled = patch.width; filled < patch.lanes(); filled *= 2) {
    barrier();
    const int copied = int(Patch::smaller(filled, patch.lanes() - filled));
    each_lane(copied, [&](int lane) { values[filled + lane] = values[lane]; });
  }
  barrier();
  each_lane(patch.lanes(), [&](int lane) { own[lane] = values[lane]; });
  barrier();
}

// Adds up each column's lanes in a fixed order, into the first `width` of them.
template <class T>
COMPILED_ONCE void fold(const Patch patch, Own<T>& own) {
  SHARED T values[LANES];
  each_lane(patch.lanes(), [&](int lane) { values[lane] = own[lane]; });
  for (int depth = patch.depth; depth > 1; depth -= depth / 2) {
    barrier();
    const int offset = (depth - depth / 2) * patch.width;
    each_lane(depth / 2 * patch.width, [&](int lane) { values[lane] += values[offset + lane]; });
  }
  barrier();
  each_lane(patch.width, [&](int lane) { own[lane] = values[lane]; });
}
