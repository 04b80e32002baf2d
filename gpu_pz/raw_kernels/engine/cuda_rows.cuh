// Writes outputs shaped [env][ROWS][WIDTH] on the GPU. fill(lane, row, pointer) writes one row.
//
// These are most of a step's bytes. A thread that stored its own long row would waste most of each
// memory transaction, so the block stores them together, 16 bytes a thread.

template <class T>
struct alignas(16) Packet {
  static constexpr int SIZE = 16 / sizeof(T);
  T values[SIZE];
};

// How many elements lie before the first 16-byte boundary: `out=` may start anywhere.
template <class T>
int elements_before_boundary(const T* start) {
  return int((0 - u64(start)) % 16 / sizeof(T));
}

// Stores value(i) at output[i] for each i below count.
template <class T, class Value>
void store_packed(T* output, int count, Value value) {
  constexpr int SIZE = Packet<T>::SIZE;
  const int head = min(count, elements_before_boundary(output));
  const int packets = (count - head) / SIZE;
  spread(packets, [&](int index) {
    Packet<T> packet;
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
    for (int i = 0; i < SIZE; ++i) packet.values[i] = value(head + index * SIZE + i);
    reinterpret_cast<Packet<u32>*>(output + head)[index] = bit_cast<Packet<u32>>(packet);
  });
  spread(count - packets * SIZE, [&](int edge) {
    const int i = edge < head ? edge : edge + packets * SIZE;
    output[i] = value(i);
  });
}

// Staged rows lie an odd number of words apart, so that a warp's writes fall in different banks.
constexpr i64 staged_bytes(i64 row_bytes) { return ((row_bytes + 3) / 4 | 1) * 4; }

// How many rows are staged at a time: whole warps, or none if the rows are too long.
constexpr int staged_rows(i64 row_bytes) {
  return int(min<i64>(THREADS, STAGE_BUDGET / staged_bytes(row_bytes) / 32 * 32));
}

constexpr i64 stage_bytes(i64 row_bytes) {
  return staged_rows(row_bytes) * staged_bytes(row_bytes);
}

// One stage serves every output in turn.
constexpr i64 STAGE_BYTES =
    max(max(stage_bytes(NUM_BACKGROUNDS ? 0 : OBS_SIZE * sizeof(ObsValue)), stage_bytes(MASK_SIZE)),
        stage_bytes(OWN_GLOBAL_STATE ? GLOBAL_STATE_SIZE * sizeof(GlobalStateValue) : 0));

inline u32* stage_memory() {
  __shared__ u64 words[max<i64>((STAGE_BYTES + 7) / 8, 1)];  // Aligned for any element.
  return reinterpret_cast<u32*>(words);
}

template <int ROWS, int WIDTH, class T, class Fill>
void fill_in_place(const Group& g, T* output, Fill fill) {
  barrier();
  spread(g.count * ROWS, [&](u32 i) { fill(int(i / ROWS), int(i % ROWS), output + i * WIDTH); });
}

// Each row starts as zeros.
template <int ROWS, int WIDTH, class T, class Fill>
void write_rows(const Group& g, T* output, Fill fill) {
  constexpr int AT_A_TIME = staged_rows(WIDTH * sizeof(T));
  constexpr int WORDS = staged_bytes(WIDTH * sizeof(T)) / 4, PITCH = WORDS * 4 / sizeof(T);
  const int total = g.count * ROWS;
  if constexpr (AT_A_TIME == 0) {
    store_packed(output, total * WIDTH, [](int) { return T(); });
    fill_in_place<ROWS, WIDTH>(g, output, fill);
  } else {
    T* stage = reinterpret_cast<T*>(stage_memory());
    for (int done = 0; done < total; done += AT_A_TIME) {
      const int rows = min(AT_A_TIME, total - done);
      spread(rows, [&](u32 i) {
        // Bytes may alias words. Bools may not, so their zeros could land after the row's values.
        if constexpr (sizeof(T) == 1 && !same_type<T, bool>) {
  UNROLLED for (int word = 0; word < WORDS; ++word) stage_memory()[i * WORDS + word] = 0;
        } else {
          UNROLLED for (int k = 0; k < WIDTH; ++k) stage[i * PITCH + k] = T();
        }
        fill(int((done + i) / ROWS), int((done + i) % ROWS), stage + i * PITCH);
      });
      barrier();
      store_packed(output + done * WIDTH, rows * WIDTH,
                   [&](u32 i) { return stage[i / WIDTH * PITCH + i % WIDTH]; });
      barrier();
    }
  }
}

// Each env's rows start as the background that choose(lane) names, and few values are then changed.
// The table holds each background at all 16 alignments, so one of them always matches the output's.
template <int ROWS, int WIDTH, class T, class Choose, class Fill>
void write_rows_over_background(const Group& g, T* output, Choose choose, Fill fill) {
  constexpr int BYTES = ROWS * WIDTH * sizeof(T), PACKETS = max(BYTES / 16, 1);
  const auto target = [&](int lane) { return reinterpret_cast<u8*>(output) + lane * BYTES; };
  const auto source = [&](int lane) {
    const int shift = int(u64(target(lane)) % 16);
    return g.args.backgrounds + (choose(lane) * 16 + shift) * BACKGROUND_PITCH + shift;
  };

  spread(g.count * PACKETS, [&](u32 i) {
    const int lane = i / PACKETS;
    const int at = elements_before_boundary(target(lane)) + i % PACKETS * 16;
    if (at + 16 > BYTES) return;
    *reinterpret_cast<Packet<u32>*>(target(lane) + at) =
        *reinterpret_cast<const Packet<u32>*>(source(lane) + at);
  });
  if (BYTES % 16 || u64(output) % 16) {
    spread(g.count * 32, [&](u32 i) {
      const int lane = i / 32, edge = i % 32;
      const int head = min(BYTES, elements_before_boundary(target(lane)));
      const int at = edge < head ? edge : edge + (BYTES - head) / 16 * 16;
      if (at < BYTES) target(lane)[at] = source(lane)[at];
    });
  }
  fill_in_place<ROWS, WIDTH>(g, output, fill);
}
