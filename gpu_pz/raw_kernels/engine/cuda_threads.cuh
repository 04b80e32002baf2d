// How a block of CUDA threads shares the work on one tile. cpu_threads.cuh is its twin.

constexpr int WARP = 32;

// The remainder tells the compiler the range, which takes most tests and divisions off an index.
inline u32 thread() {
  u32 index = threadIdx.x;
#ifdef __CUDACC_RTC__
  // A large game reads it anew each time. Otherwise the compiler keeps every address that follows
  // from it in a register all through the rules, and spills.
  if (ENV_MAJOR) asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
#endif
  return index % THREADS;
}

inline void barrier() {
  __syncthreads();
  messages::leave_if_stopped();
}

// The threads that run one env's rules are its crew: one thread, or in a cooperative game a part of
// a warp or the whole block.
constexpr int CREW = !COOPERATIVE ? 1 : LANES == 1 ? THREADS : THREADS / LANES;
static_assert(LANES == 1 || CREW <= WARP);

// The threads that share a `w.each`. Outside a cooperative game that is only in `follow_up`.
constexpr int EACH_CREW = COOPERATIVE ? CREW : !HAS_FOLLOW_UP ? 1 : LANES == 1 ? THREADS : WARP;

template <int SIZE = CREW>
int place_in_crew() {
  return thread() % SIZE;
}

template <int SIZE = CREW>
bool is_leader() {
  return place_in_crew<SIZE>() == 0;
}

// A warp's crews take lanes that lie apart, which leaves banks between them for their members.
inline int lane_of_crew() {
  if (!COOPERATIVE) return thread();
  return LANES == 1 ? 0 : thread() % WARP / CREW * (THREADS / WARP) + thread() / WARP;
}

// Crews go their own ways through the rules, so each waits for its own members alone.
template <int SIZE = CREW>
void crew_barrier() {
  if constexpr (SIZE > 1 && LANES == 1) {
    barrier();
  } else if constexpr (SIZE > 1) {
    __syncwarp(~0u >> (WARP - min(SIZE, WARP)) << (thread() % WARP - place_in_crew<SIZE>()));
    messages::leave_if_stopped();
  }
}

// Calls f(i) for each i below count, on the threads of one crew or else on this one.
template <int SIZE = CREW, class F>
void spread_over_crew(int count, F f, bool in_crew = true) {
  if constexpr (SIZE == 1) {
    for (int i = 0; i < count; ++i) f(i);
  } else {
    [[maybe_unused]] const messages::OnItsOwn on_its_own{in_crew};
    const int first = in_crew ? place_in_crew<SIZE>() : 0, stride = in_crew ? SIZE : 1;
    NOT_UNROLLED for (int i = first; i < count; i += stride) f(i);
  }
}

// The only writes that several indices of an `each` may aim at one place.
inline int atomic_add(int& total, int amount) { return atomicAdd(&total, amount); }
inline void atomic_min(int& least, int value) { atomicMin(&least, value); }

// An atomic_min that costs no atomic here, and no branch on the CPU, while the condition is false.
inline void lower_if(bool condition, int& least, int value) {
  if (condition) atomic_min(least, value);
}

// Calls f(i) for each i below count. Neighbouring threads take neighbouring indices.
template <class F>
void spread(int count, F f) {
  NOT_UNROLLED for (int i = thread(); i < count; i += THREADS) f(i);
}

// As spread, for a count of at most LIMIT. Unrolling puts several of a thread's loads in flight at
// once.
template <int LIMIT, class F>
void spread_up_to(int count, F f) {
  constexpr int BATCH = (ENV_MAJOR ? 4 : 8) * THREADS;
  const auto take_batch = [&](int first) {
    UNROLLED for (int start = 0; start < min(LIMIT, BATCH); start += THREADS) {
      if (first + start < count) f(first + start);
    }
  };
  if constexpr (LIMIT <= BATCH) {
    take_batch(thread());
  } else {
    NOT_UNROLLED for (int first = thread(); first < count; first += BATCH) take_batch(first);
  }
}

// As spread_up_to, for an f too long to unroll. With a thread for each index there is no loop,
// which would keep values in registers for a second pass that never comes.
template <int LIMIT, class F>
void spread_once_or_more(int count, F f) {
  if constexpr (LIMIT <= THREADS) {
    spread_up_to<LIMIT>(count, f);
  } else {
    spread(count, f);
  }
}

// Calls f(lane, column) in the order of an array shaped [env][COLUMNS].
template <int COLUMNS, class F>
void spread_by_env(const Group& g, F f) {
  spread_up_to<LANES * COLUMNS>(g.count * COLUMNS,
                                [&](u32 i) { f(int(i / COLUMNS), int(i % COLUMNS)); });
}

// Calls f(element, lane) in the order of a tile's field, padding lanes included.
template <int SIZE, int WIDTH = LANES, class F>
void spread_by_element(F f) {
  spread_up_to<SIZE * WIDTH>(SIZE * WIDTH, [&](u32 i) { f(int(i / WIDTH), int(i % WIDTH)); });
}

// Calls f(lane, agent, k) for each value of the tile's observations.
template <class F>
void spread_observed(const Group& g, F f) {
  spread(g.count * NUM_AGENTS * OBS_SIZE, [&](u32 i) {
    f(int(i / (NUM_AGENTS * OBS_SIZE)), int(i / OBS_SIZE % NUM_AGENTS), int(i % OBS_SIZE));
  });
}

// Calls f(lane) where flags[lane] is set, on each thread of the lane's crew.
template <class F>
void run_rules(const Group& g, const i32* flags, F f) {
  const int lane = lane_of_crew();
  if (lane < g.count && flags[lane]) f(lane);
}

// As run_rules, for flags that are seldom set.
template <class F>
void run_rules_sparse(const Group& g, const i32* flags, F f) {
  run_rules(g, flags, f);
}

// Calls f(lane) where flags[lane] is set, on each of SIZE threads. Such crews take lanes in turn.
template <int SIZE, class F>
void run_in_crews(const Group& g, const i32* flags, F f) {
  NOT_UNROLLED for (int lane = thread() / SIZE; lane < g.count; lane += THREADS / SIZE) {
    if (flags[lane]) f(lane);
  }
}

// The record is in host memory, where atomics are not dependable, so the claim is a separate word.
inline void report(const Args& args, const Fault& fault) {
  if (atomicCAS(args.fault_claim, 0, 1) != 0) return;
  volatile Fault* record = args.fault;
  for (int i = 0; i < 4; ++i) record->details[i] = fault.details[i];
  __threadfence_system();
  record->kind = fault.kind;
}
