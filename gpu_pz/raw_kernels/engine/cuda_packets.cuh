// Moves memory 16 bytes a thread, which is how a GPU reaches its bandwidth.

struct alignas(16) Packet {
  u32 words[4];
};

// `out=` may start anywhere, and so may any row but the first.
inline int bytes_past_boundary(const void* start) { return int(u64(start) % 16); }

// Divides `count` elements into whole packets and the few that are left at either end.
template <class T>
struct Packets {
  static constexpr int SIZE = 16 / sizeof(T);
  const int head, whole, loose;

  Packets(const T* start, int count)
      : head(min(count, int(u32(16 - bytes_past_boundary(start)) % 16 / sizeof(T)))),
        whole(u32(count - head) / SIZE),
        loose(count - whole * SIZE) {}

  int place_of(int loose_one) const { return loose_one + (loose_one < head ? 0 : whole * SIZE); }
};

// For thread `share` of SHARES that copy together. Both arrays lie equally far past a boundary.
template <int SHARES = THREADS, class T>
void copy_packed(T* to, const T* from, int count, int share = thread()) {
  const Packets<T> packets(to, count);
  Packet* next_to = reinterpret_cast<Packet*>(to + packets.head) + share;
  const Packet* next_from = reinterpret_cast<const Packet*>(from + packets.head) + share;
  int left = packets.whole - share;
  // Several at a time, so that their loads are in flight together.
  constexpr int BATCH = 4;
  NOT_UNROLLED for (; left > (BATCH - 1) * SHARES; left -= BATCH * SHARES) {
    Packet loaded[BATCH];
    UNROLLED for (int i = 0; i < BATCH; ++i) loaded[i] = next_from[i * SHARES];
    UNROLLED for (int i = 0; i < BATCH; ++i) next_to[i * SHARES] = loaded[i];
    next_to += BATCH * SHARES;
    next_from += BATCH * SHARES;
  }
  UNROLLED for (int i = 0; i < BATCH - 1; ++i) {
    if (left > i * SHARES) next_to[i * SHARES] = next_from[i * SHARES];
  }
  NOT_UNROLLED for (int i = share; i < packets.loose; i += SHARES) {
    to[packets.place_of(i)] = from[packets.place_of(i)];
  }
}

// For all the threads of a block.
template <class T>
void clear_values(T* to, int count) {
  const Packets<T> packets(to, count);
  spread(packets.whole, [&](int i) { reinterpret_cast<Packet*>(to + packets.head)[i] = {}; });
  spread(packets.loose, [&](int i) { to[packets.place_of(i)] = T(); });
}
