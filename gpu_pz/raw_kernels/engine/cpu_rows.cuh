// Writes outputs shaped [env][ROWS][WIDTH] on the CPU. fill(lane, row, pointer) writes one row.

template <int ROWS, int WIDTH, class T, class Fill>
void fill_env(int lane, T* env_rows, Fill fill) {
  if constexpr (ROWS <= 8 && ROWS * WIDTH <= 2048) {
  UNROLLED for (int row = 0; row < ROWS; ++row) fill(lane, row, env_rows + row * WIDTH);
  } else {
    for (int row = 0; row < ROWS; ++row) fill(lane, row, env_rows + i64(row) * WIDTH);
  }
}

// Each row starts as zeros.
template <int ROWS, int WIDTH, class T, class Fill>
void write_rows(const Group& g, T* output, Fill fill) {
  constexpr i64 SIZE = i64(ROWS) * WIDTH;
  if constexpr (SIZE <= 8) {
    spread_by_env<1>(g, [&](int lane, int) {
      T* env_rows = output + lane * SIZE;
      UNROLLED for (int i = 0; i < SIZE; ++i) env_rows[i] = T();
      fill_env<ROWS, WIDTH>(lane, env_rows, fill);
    });
  } else {
    for (int lane = 0; lane < g.count; ++lane) {
      fill_env<ROWS, WIDTH>(lane, output + lane * SIZE, [&](int, int row, T* values) {
        __builtin_memset(values, 0, WIDTH * sizeof(T));
        fill(lane, row, values);
      });
    }
  }
}

// A large batch's observations are not in the cache, so this asks early for the lines that follow.
template <i64 BYTES>
void copy_ahead(u8* to, const u8* from) {
  constexpr i64 LINE = 64, LEAD = 32 * LINE, WHOLE = BYTES / LINE * LINE;
  for (i64 at = 0; at < WHOLE; at += LINE) {
    __builtin_prefetch(reinterpret_cast<const void*>(u64(to) + at + LEAD), 1);
    __builtin_memcpy(to + at, from + at, LINE);
  }
  __builtin_memcpy(to + WHOLE, from + WHOLE, BYTES - WHOLE);
}

// Each env's rows start as the background that choose(lane) names.
template <int ROWS, int WIDTH, class T, class Choose, class Fill>
void write_rows_over_background(const Group& g, T* output, Choose choose, Fill fill) {
  constexpr i64 SIZE = i64(ROWS) * WIDTH;
  for (int lane = 0; lane < g.count; ++lane) {
    const u8* background = g.args.backgrounds + choose(lane) * 16 * BACKGROUND_PITCH;
    copy_ahead<SIZE * sizeof(T)>(reinterpret_cast<u8*>(output + lane * SIZE), background);
    fill_env<ROWS, WIDTH>(lane, output + lane * SIZE, fill);
  }
}
