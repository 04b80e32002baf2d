// The processor's widest vectors, and matrices whose rows are made of whole ones.

#if defined(__AVX512F__)
constexpr int LANES = 16, REGISTERS = 32;
#elif defined(__AVX__)
constexpr int LANES = 8, REGISTERS = 16;
#elif defined(__aarch64__)
constexpr int LANES = 4, REGISTERS = 32;
#else
constexpr int LANES = 4, REGISTERS = 16;
#endif

constexpr i64 CACHE_LINE = 64;

using Floats = float __attribute__((vector_size(4 * LANES), may_alias));
using Ints = i32 __attribute__((vector_size(4 * LANES)));

// Goes before a loop over an array that must stay in registers.
#if defined(__clang__)
#define IN_REGISTERS _Pragma("unroll")
#else
#define IN_REGISTERS _Pragma("GCC unroll 16")
#endif

constexpr i64 pieces(i64 count, i64 size) { return (count + size - 1) / size; }
constexpr int padded(int floats) { return int(pieces(floats, LANES)) * LANES; }

inline Floats& vector_at(float* aligned) { return *reinterpret_cast<Floats*>(aligned); }
inline Floats where(Ints condition, Floats values) { return Floats(condition & Ints(values)); }

// A loop that is all whole vectors, since the last overlaps the one before. So a job may run twice.
template <class Job>
inline void each_index(i64 count, const Job& job) {
  if (count < LANES) {
    NOT_UNROLLED for (i64 i = 0; i < count; ++i) job(i);
    return;
  }
  for (i64 next = 0; next < count; next += LANES) {
    const i64 first = min(next, count - LANES);
    INDEPENDENT NOT_UNROLLED for (int lane = 0; lane < LANES; ++lane) job(first + lane);
  }
}

inline void copy(const float* from, float* to, i64 count) {
  each_index(count, [&](i64 i) { to[i] = from[i]; });
}

inline float sum_of_lanes(Floats values) {
  float sum = 0.0f;
  for (int lane = 0; lane < LANES; ++lane) sum += values[lane];
  return sum;
}

// Long rows that are a power of two apart would crowd into a few of the cache's sets.
constexpr i64 pitch_for(int columns) { return padded(columns) + (padded(columns) % 128 ? 0 : 16); }

struct Matrix {
  float* data;
  i64 pitch;

  float* operator[](i64 row) const { return data + row * pitch; }
};

// The lanes of one half of `a` and of `b`, in turns.
template <int START, int... LANE>
Floats interleave(Floats a, Floats b) {
  if constexpr (constexpr int NEXT = sizeof...(LANE); NEXT < LANES) {
    return interleave<START, LANE..., START + NEXT / 2 + NEXT % 2 * LANES>(a, b);
  } else {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, LANE...);
#else
    return __builtin_shuffle(a, b, Ints{LANE...});
#endif
  }
}

// As many perfect shuffles as a lane's index has bits exchange a square's rows and columns.
inline void transpose_square(Matrix from, Matrix to) {
  Floats rows[LANES], shuffled[LANES];
  IN_REGISTERS for (int i = 0; i < LANES; ++i) rows[i] = vector_at(from[i]);
  IN_REGISTERS for (int bit = 0; bit < __builtin_ctz(LANES); ++bit) {
    IN_REGISTERS for (int i = 0; i < LANES / 2; ++i) {
      shuffled[2 * i] = interleave<0>(rows[i], rows[i + LANES / 2]);
      shuffled[2 * i + 1] = interleave<LANES / 2>(rows[i], rows[i + LANES / 2]);
    }
    IN_REGISTERS for (int i = 0; i < LANES; ++i) rows[i] = shuffled[i];
  }
  IN_REGISTERS for (int i = 0; i < LANES; ++i) vector_at(to[i]) = rows[i];
}

// Both matrices must be padded to whole squares.
void transpose(Matrix from, Matrix to, int rows, int columns) {
  for (int row = 0; row < rows; row += LANES) {
    for (int column = 0; column < columns; column += LANES) {
      transpose_square({from[row] + column, from.pitch}, {to[column] + row, to.pitch});
    }
  }
}
