// Writes outputs shaped [env][ROWS][WIDTH] on the CPU. fill(lane, row, pointer, share) writes a
// row, which one thread has to itself here.

// Calls write(offset, count) a cache line at a time. A large batch's outputs are not in the cache,
// so it asks early for the lines that follow. That is faster than stores that bypass the cache.
template <i64 BYTES, class Write>
void write_ahead(const void* start, Write write) {
  constexpr i64 LINE = 64, LEAD = 32 * LINE, WHOLE = BYTES / LINE * LINE;
  const auto ask = [&](i64 at) { __builtin_prefetch(reinterpret_cast<void*>(u64(start) + at), 1); };
  for (i64 at = 0; at < WHOLE; at += LINE) {
    ask(at + LEAD);
    write(at, LINE);
  }
  if constexpr (WHOLE < BYTES) {
    ask(WHOLE + LEAD);
    write(WHOLE, BYTES - WHOLE);
  }
}

template <class T>
void clear_values(T* to, int count) {
  __builtin_memset(to, 0, count * sizeof(T));
}

template <int ROWS, int WIDTH, class T, class Fill>
void fill_env(int lane, T* env_rows, Fill fill) {
  if constexpr (ROWS <= 8 && ROWS * WIDTH <= 2048) {
    UNROLLED for (int row = 0; row < ROWS; ++row) fill(lane, row, env_rows + row * WIDTH, Share());
  } else {
    for (int row = 0; row < ROWS; ++row) fill(lane, row, env_rows + i64(row) * WIDTH, Share());
  }
}

// Each row starts as zeros.
template <int ROWS, int WIDTH, bool SHARED = false, class T, class Fill>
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
      fill_env<ROWS, WIDTH>(lane, output + lane * SIZE, [&](int, int row, T* values, Share share) {
        u8* bytes = reinterpret_cast<u8*>(values);
        write_ahead<WIDTH * sizeof(T)>(bytes,
                                       [&](i64 at, i64 n) { __builtin_memset(bytes + at, 0, n); });
        fill(lane, row, values, share);
      });
    }
  }
}

// Each env's rows start as the background that choose(lane) names.
template <int ROWS, int WIDTH, bool SHARED, class T, class Choose, class Fill>
void write_rows_over_background(const Group& g, T* output, Choose choose, Fill fill) {
  constexpr i64 SIZE = i64(ROWS) * WIDTH;
  for (int lane = 0; lane < g.count; ++lane) {
    const u8* background = g.args.backgrounds + choose(lane) * SIZE * sizeof(T);
    u8* bytes = reinterpret_cast<u8*>(output + lane * SIZE);
    write_ahead<SIZE * sizeof(T)>(
        bytes, [&](i64 at, i64 n) { __builtin_memcpy(bytes + at, background + at, n); });
    fill_env<ROWS, WIDTH>(lane, output + lane * SIZE, fill);
  }
}
