// How a block of CUDA threads shares the work on one tile. cpu_threads.cuh is its twin.

inline void barrier() { __syncthreads(); }
inline bool is_leader() { return threadIdx.x == 0; }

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
  NOT_UNROLLED for (int i = threadIdx.x; i < count; i += THREADS) f(i);
}

// As spread, for a count of at most LIMIT. Unrolling puts all of a thread's loads in flight at
// once.
template <int LIMIT, class F>
void spread_up_to(int count, F f) {
  UNROLLED for (int start = 0; start < LIMIT; start += THREADS) {
    const int i = start + threadIdx.x;
    if (i < count) f(i);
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

// Calls f(lane) where flags[lane] is set: on one thread each, or on all of them if they cooperate.
template <class F>
void run_rules(const Group& g, const i32* flags, F f) {
  const int lane = COOPERATIVE ? 0 : threadIdx.x;
  if (lane < g.count && flags[lane]) f(lane);
}

// As run_rules, for flags that are seldom set.
template <class F>
void run_rules_sparse(const Group& g, const i32* flags, F f) {
  run_rules(g, flags, f);
}

// The record is in host memory, where atomics are not dependable, so the claim is a separate word.
inline void report(const Args& args, const Fault& fault) {
  if (atomicCAS(args.fault_claim, 0, 1) != 0) return;
  volatile Fault* record = args.fault;
  for (int i = 0; i < 4; ++i) record->details[i] = fault.details[i];
  __threadfence_system();
  record->kind = fault.kind;
}
