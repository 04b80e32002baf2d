// How one CPU thread works through a tile: loops over lanes, which the compiler vectorises.
// cuda_threads.cuh is its twin, and says what each function is for.

inline void barrier() {}
constexpr int EACH_CREW = 1;
template <int SIZE = 1>
void crew_barrier() {}
template <int SIZE = 1>
bool is_leader() {
  return true;
}

inline int atomic_add(int& total, int amount) {
  const int before = total;
  total += amount;
  return before;
}

inline void atomic_min(int& least, int value) { least = min(least, value); }

inline void lower_if(bool condition, int& least, int value) {
  least = min(least, condition ? value : least);
}

template <class F>
void spread(int count, F f) {
  for (int i = 0; i < count; ++i) f(GPZ_BACKWARDS ? count - 1 - i : i);
}

template <int SIZE = 1, class F>
void spread_over_crew(int count, F f, bool = true) {
  spread(count, f);
}

template <int COLUMNS, class F>
void spread_by_env(const Group& g, F f) {
  const int count = LANES == 1 ? 1 : g.count;
  INDEPENDENT for (int lane = 0; lane < count; ++lane) {
    if constexpr (COLUMNS <= 8) {
      UNROLLED for (int column = 0; column < COLUMNS; ++column) f(lane, column);
    } else {
      for (int column = 0; column < COLUMNS; ++column) f(lane, column);
    }
  }
}

template <int SIZE, int WIDTH = LANES, class F>
void spread_by_element(F f) {
  for (int element = 0; element < SIZE; ++element) {
    INDEPENDENT for (int lane = 0; lane < WIDTH; ++lane) f(element, lane);
  }
}

template <class F>
void spread_observed(const Group& g, F f) {
  for (int row = 0; row < g.count * NUM_AGENTS; ++row) {
    INDEPENDENT for (int k = 0; k < OBS_SIZE; ++k) f(row / NUM_AGENTS, row % NUM_AGENTS, k);
  }
}

inline u64 lanes_with(const i32* flags) {
  static_assert(LANES <= 64);
  u64 lanes = 0;
  for (u64 lane = 0; lane < LANES; ++lane) lanes |= u64(u32(flags[lane])) << lane;
  return lanes;
}

// Walking the set bits costs no mispredicted branch for each flag.
template <class F>
void for_lanes(u64 lanes, F f) {
  for (; lanes; lanes &= lanes - 1) f(__builtin_ctzll(lanes));
}

template <class F>
void run_rules_sparse(const Group&, const i32* flags, F f) {
  for_lanes(lanes_with(flags), f);
}

template <int SIZE, class F>
void run_in_crews(const Group& g, const i32* flags, F f) {
  run_rules_sparse(g, flags, f);
}

// A branch around the rules would turn every vector load into a gather. So all lanes run, and one
// that should sit out lends its place to a copy of a lane that runs, whose results are then
// dropped. Rules that someone watches do not vectorise anyway, and a copy would show.
template <class F>
void run_rules(const Group& g, const i32* flags, F f) {
  const u64 running = lanes_with(flags);
  if (!running) return;
  if constexpr (LANES == 1) {
    f(0);
  } else if constexpr (GPZ_DEBUG || GPZ_PRINTS || GPZ_ASSERTS) {
    for_lanes(running, f);
  } else {
    const u64 sitting_out = ~running & ~0ull >> (64 - g.count);
    Tile spare;
    for_lanes(sitting_out, [&](int lane) {
      copy_lane(spare, lane, g.tile, lane);
      copy_lane(g.tile, lane, g.tile, __builtin_ctzll(running));
    });
    spread_by_env<1>(g, [&](int lane, int) { f(lane); });
    for_lanes(sitting_out, [&](int lane) { copy_lane(g.tile, lane, spare, lane); });
  }
}

inline void report(const Args& args, const Fault& fault) {
  if (__atomic_exchange_n(args.fault_claim, 1, __ATOMIC_RELAXED) == 0) *args.fault = fault;
}
