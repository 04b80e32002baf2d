// Writes outputs shaped [env][ROWS][WIDTH] on the GPU. fill(lane, row, pointer, share) writes a
// row, or its share of one if the rows are SHARED.
//
// These are most of a step's bytes. A thread that stored its own long row would waste most of each
// memory transaction, so rows are filled on a stage in shared memory and the block stores them.

// How an output's rows lie on the stage, and how many at a time. With none, they are filled in
// place.
struct Staging {
  int rows;
  // Rows of whole packets start at a packet. Others lie as in the output, just as far past a
  // boundary. Either way, what goes out as one packet comes in as one.
  bool aligned;
  i64 pitch;

  constexpr i64 bytes() const { return rows == 0 ? 0 : rows * pitch + (aligned ? 0 : 16); }
};

constexpr Staging staging_for(int rows_an_env, i64 row_bytes, bool shared) {
  // An odd number of packets apart, a warp's rows spread over the banks of shared memory.
  const bool aligned = row_bytes % 16 == 0;
  const i64 pitch = aligned ? row_bytes | 16 : row_bytes;
  const int fit = int(min<i64>(THREADS, STAGE_BUDGET / pitch));
  // Less than a warp of rows is worth staging only if threads can share them.
  const int rows = fit >= WARP ? fit / WARP * WARP : shared ? fit : 0;
  return {row_bytes == 0 ? 0 : int(min<i64>(rows, i64(LANES) * rows_an_env)), aligned, pitch};
}

// Backgrounds come in an env at a time. Few values then change, so a few threads are enough.
constexpr Staging staging_over_background(int rows_an_env, i64 row_bytes) {
  int envs = LANES;
  while (envs > 0 && envs * row_bytes * rows_an_env > STAGE_BUDGET) envs /= 2;
  return {envs * rows_an_env, false, row_bytes};
}

constexpr i64 OBS_BYTES = OBS_SIZE * sizeof(ObsValue);
constexpr i64 OWN_GLOBAL_STATE_BYTES =
    OWN_GLOBAL_STATE ? GLOBAL_STATE_SIZE * sizeof(GlobalStateValue) : 0;

// One stage serves every output in turn.
constexpr i64 STAGE_BYTES =
    max(NUM_BACKGROUNDS ? staging_over_background(NUM_AGENTS, OBS_BYTES).bytes()
                        : staging_for(NUM_AGENTS, OBS_BYTES, SHARES_OBSERVE).bytes(),
        max(staging_for(NUM_AGENTS, MASK_SIZE, false).bytes(),
            staging_for(1, OWN_GLOBAL_STATE_BYTES, false).bytes()));

inline Packet* stage() {
  __shared__ Packet packets[max<i64>((STAGE_BYTES + 15) / 16, 1)];
  return packets;
}

template <class T>
T* stage_mirroring(const T* output) {
  return reinterpret_cast<T*>(reinterpret_cast<u8*>(stage()) + bytes_past_boundary(output));
}

// Fills `count` of the tile's rows, at most LIMIT, from row `first` on. They lie PITCH apart.
// Neighbouring threads take the same share of neighbouring rows, and so the same branches.
template <int ROWS, int PITCH, int LIMIT, bool SHARED, class T, class Fill>
void fill_rows(T* rows, int first, int count, Fill fill) {
  constexpr int SHARES = SHARED ? max(THREADS / LIMIT, 1) : 1;
  spread_once_or_more<SHARES * LIMIT>(SHARES > 1 ? SHARES * LIMIT : count, [&](u32 i) {
    const u32 place = SHARES > 1 ? i % LIMIT : i, row = first + place;
    const Share share(SHARES > 1 ? i / LIMIT : 0, SHARES);
    if (int(place) < count) fill(int(row / ROWS), int(row % ROWS), rows + place * PITCH, share);
  });
}

template <int WIDTH, int PITCH, int LIMIT, class T>
void store_aligned_rows(T* output, int count) {
  constexpr int SIZE = Packets<T>::SIZE, PACKETS = WIDTH / SIZE, PADDING = (PITCH - WIDTH) / SIZE;
  const auto staged = [](u32 packet) { return stage() + packet + packet / PACKETS * PADDING; };
  if (bytes_past_boundary(output) == 0) {
    spread_up_to<LIMIT * PACKETS>(
        count * PACKETS, [&](int i) { reinterpret_cast<Packet*>(output)[i] = *staged(i); });
  } else {
    spread(count * PACKETS, [&](int i) {
      for (int k = 0; k < SIZE; ++k) output[i * SIZE + k] = reinterpret_cast<T*>(staged(i))[k];
    });
  }
}

// Each row starts as zeros.
template <int ROWS, int WIDTH, bool SHARED = false, class T, class Fill>
void write_rows(const Group& g, T* output, Fill fill) {
  constexpr Staging STAGING = staging_for(ROWS, WIDTH * sizeof(T), SHARED);
  constexpr int PITCH = STAGING.pitch / sizeof(T), PACKETS = (STAGING.bytes() + 15) / 16;
  const int total = g.count * ROWS;
  if constexpr (STAGING.rows == 0) {
    // The whole block takes a shared row, so that neighbouring threads store side by side.
    constexpr int AT_ONCE = SHARED ? 1 : LANES * ROWS;
    NOT_UNROLLED for (int done = 0; done < (SHARED ? total : 1); ++done) {
      const int count = SHARED ? 1 : total;
      clear_values(output + done * WIDTH, count * WIDTH);
      barrier();
      fill_rows<ROWS, WIDTH, AT_ONCE, SHARED>(output + done * WIDTH, done, count, fill);
    }
  } else {
    static_assert(STAGING.bytes() <= STAGE_BYTES);
    NOT_UNROLLED for (int done = 0; done < total; done += STAGING.rows) {
      const int count = min(int(STAGING.rows), total - done);
      T* target = output + done * WIDTH;
      T* rows = STAGING.aligned ? reinterpret_cast<T*>(stage()) : stage_mirroring(target);
      spread_up_to<PACKETS>(PACKETS, [](int i) { stage()[i] = {}; });
      barrier();
      fill_rows<ROWS, PITCH, STAGING.rows, SHARED>(rows, done, count, fill);
      barrier();
      if constexpr (STAGING.aligned) {
        store_aligned_rows<WIDTH, PITCH, STAGING.rows>(target, count);
      } else {
        copy_packed(target, rows, count * WIDTH);
      }
      barrier();
    }
  }
}

// Copies the backgrounds of `count` lanes, at most LIMIT, from lane `first` on. A few threads take
// each. The table holds a background at all 16 alignments, so one always matches the target's.
template <int BYTES, int LIMIT, class Choose>
void copy_backgrounds(const Group& g, u8* targets, int first, int count, Choose choose) {
  constexpr int SHARES = max(THREADS / LIMIT, 8);
  spread_once_or_more<LIMIT * SHARES>(count * SHARES, [&](u32 i) {
    const int env = i / SHARES, share = i % SHARES;
    u8* to = targets + env * BYTES;
    const int shift = bytes_past_boundary(to);
    const u8* from =
        g.args.backgrounds + (choose(first + env) * 16 + shift) * BACKGROUND_PITCH + shift;
    copy_packed<SHARES>(to, from, BYTES, share);
  });
}

// Each env's rows start as the background that choose(lane) names.
template <int ROWS, int WIDTH, bool SHARED, class T, class Choose, class Fill>
void write_rows_over_background(const Group& g, T* output, Choose choose, Fill fill) {
  constexpr int STAGED = staging_over_background(ROWS, WIDTH * sizeof(T)).rows / ROWS;
  constexpr int ENVS = STAGED ? STAGED : SHARED ? 1 : LANES, SIZE = ROWS * WIDTH;
  NOT_UNROLLED for (int done = 0; done < g.count; done += ENVS) {
    const int count = min(ENVS, g.count - done);
    T* target = output + done * SIZE;
    T* rows = STAGED ? stage_mirroring(target) : target;
    copy_backgrounds<SIZE * sizeof(T), ENVS>(g, reinterpret_cast<u8*>(rows), done, count, choose);
    barrier();
    fill_rows<ROWS, WIDTH, ENVS * ROWS, SHARED>(rows, done * ROWS, count * ROWS, fill);
    if constexpr (STAGED > 0) {
      barrier();
      copy_packed(target, rows, count * SIZE);
      barrier();
    }
  }
}
