// Matrix products, a tile of sums at a time. They are nearly all of a learner's work.

// A tile takes three quarters of the registers, and leaves the rest for its operands.
constexpr int TILE_ROWS = 6, TILE_VECTORS = REGISTERS / 8;

// The left operand is read a number at a time, so it can lie either way round.
struct Left {
  const float* data;
  i64 row_step, column_step;
};

inline Left as_it_lies(Matrix matrix) { return {matrix.data, matrix.pitch, 1}; }
inline Left turned(Matrix matrix) { return {matrix.data, 1, matrix.pitch}; }

// [rows, depth] times [depth, columns]. The right operand and the result are padded.
struct Product {
  Left left;
  Matrix right, result;
  int rows, depth, columns;
};

// What becomes of a product: what its sums start from, and what is written in their place.

struct Added {
  Floats start(Floats old, int) const { return old; }
  Floats finish(Floats sum, Floats) const { return sum; }
};

// NaN passes through, so that a run that has diverged is noticed.
struct Rectified {
  float* bias;

  Floats start(Floats, int column) const { return vector_at(bias + column); }
  Floats finish(Floats sum, Floats) const { return where(~(sum < 0.0f), sum); }
};

// Writes a slope over the rectified value that it belongs to.
struct WhereActive {
  Floats start(Floats, int) const { return Floats{}; }
  Floats finish(Floats sum, Floats old) const { return where(old > 0.0f, sum); }
};

template <int ROWS, int VECTORS, class Fate>
__attribute__((noinline)) void multiply_tile(const Product& product, int row, int column,
                                             Fate fate) {
  const Left left = product.left;
  const Matrix right = {product.right.data + column, product.right.pitch};
  const Matrix result = {product.result[row] + column, product.result.pitch};
  Floats sums[ROWS][VECTORS];
  IN_REGISTERS for (int r = 0; r < ROWS; ++r) {
    IN_REGISTERS for (int v = 0; v < VECTORS; ++v) {
      sums[r][v] = fate.start(vector_at(result[r] + v * LANES), column + v * LANES);
    }
  }
  const float* factors = left.data + row * left.row_step;
  int k = 0;
  do {
    IN_REGISTERS for (int r = 0; r < ROWS; ++r) {
      IN_REGISTERS for (int v = 0; v < VECTORS; ++v) {
        sums[r][v] += factors[r * left.row_step] * vector_at(right[k] + v * LANES);
      }
    }
    factors += left.column_step;
  } while (++k < product.depth);
  IN_REGISTERS for (int r = 0; r < ROWS; ++r) {
    IN_REGISTERS for (int v = 0; v < VECTORS; ++v) {
      Floats& cell = vector_at(result[r] + v * LANES);
      cell = fate.finish(sums[r][v], cell);
    }
  }
}

// Every row, for a few columns of the right operand, which stay in the cache meanwhile.
template <int VECTORS, class Fate>
void multiply_strip(const Product& product, int column, Fate fate) {
  int row = 0;
  for (; row + TILE_ROWS <= product.rows; row += TILE_ROWS) {
    multiply_tile<TILE_ROWS, VECTORS>(product, row, column, fate);
  }
  for (; row + 2 <= product.rows; row += 2) multiply_tile<2, VECTORS>(product, row, column, fate);
  if (row < product.rows) multiply_tile<1, VECTORS>(product, row, column, fate);
}

template <int VECTORS = TILE_VECTORS, class Fate>
void multiply(const Product& product, Fate fate, int column = 0) {
  for (; column + VECTORS * LANES <= padded(product.columns); column += VECTORS * LANES) {
    multiply_strip<VECTORS>(product, column, fate);
  }
  if constexpr (VECTORS > 1) multiply<VECTORS - 1>(product, fate, column);
}
