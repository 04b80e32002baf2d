// What every World offers beside its fields: random draws and `each`.

// Who runs a piece of the rules: one thread alone, or all of an env's crew together. `follow_up`
// has a crew even where the other rules have one thread.
enum Company { ALONE, TOGETHER, FOLLOWING_UP };

#if GPZ_DEBUG
// Scratch is filled with nonsense, so that rules which rely on it go wrong at once.
inline void spoil_scratch(const Group& g, int lane);
inline u64 checksum_in_place(const Group& g, int lane, u64 sum);

inline u64 checksum(const void* start, u64 size, u64 sum) {
  const u8* bytes = static_cast<const u8*>(start);
  const auto add = [&](u64 word) { sum = (sum ^ sum >> 32) * GOLDEN_RATIO + word; };
  u64 at = 0;
  for (u64 word; at + sizeof(word) <= size; at += sizeof(word)) {
    __builtin_memcpy(&word, bytes + at, sizeof(word));
    add(word);
  }
  for (; at < size; ++at) add(bytes[at]);
  return sum;
}

// With any field in place, the CPU's tile has one lane.
inline u64 checksum(const Group& g) {
  return checksum_in_place(g, 0, checksum(&g.tile, sizeof(Tile), 0));
}
#else
inline void spoil_scratch(const Group&, int) {}
#endif

// While one of these lives, the rules only look. A const World cannot see to that by itself, since
// its scalar fields are references.
struct OnlyLooking {
#if GPZ_DEBUG
  const Group& g;
  const u64 before = checksum(g);

  explicit OnlyLooking(const Group& g) : g(g) {}
  ~OnlyLooking() {
    if (before != checksum(g) && !g.args.fault->kind) *g.args.fault = {WRITE_WHILE_LOOKING, {}};
  }
#else
  explicit OnlyLooking(const Group&) {}
#endif
};

// An env's place among all shards.
inline i64 index_of(const Args& args, i64 env) {
  return args.first_env + (args.repeat_every ? u32(env) % u32(args.repeat_every) : env);
}

class WorldBase {
  const Group& group_;
  const i64 env_;
  mutable u64 draw_position_;
  mutable bool together_;

 public:
  const i64 env_index;

  WorldBase(const Group& g, int lane, Company company)
      : group_(g),
        env_(g.first + lane),
        draw_position_(u64(g.tile.steps[lane]) << 32 | u64(company == FOLLOWING_UP) << 31),
        together_(company == (COOPERATIVE ? TOGETHER : FOLLOWING_UP)),
        env_index(index_of(g.args, env_)) {
    messages::enter(g, lane, GPZ_PRINTS && together_ && !is_leader<EACH_CREW>());
    if (company == TOGETHER) spoil_scratch(g, lane);
    allow_writes_so_far();
  }

#if GPZ_HOST_RANDOM
  float uniform(float low, float high) { return group_.args.host_random->uniform(low, high); }
  int integer(int count) { return group_.args.host_random->integer(count); }
  float normal(float mean = 0.0f, float deviation = 1.0f) {
    return float(double(mean) + double(deviation) * group_.args.host_normal());
  }
#else
  // From low to high. Rounding can give high itself, so an index must come from `integer`.
  float uniform(float low, float high) { return uniform_from(next_bits(), low, high); }
  // From 0 to count - 1.
  int integer(int count) { return integer_from(next_bits(), count); }
  float normal(float mean = 0.0f, float deviation = 1.0f) {
    return mean + deviation * drawing::standard_normal(next_word());
  }
#endif

  // Puts the first `count` elements or rows in a random order.
  template <class A>
  void shuffle(A&& array, int count = arrays::LENGTH<A>) {
    static_assert(arrays::LENGTH<A> >= 0, "shuffle takes an array, and not a pointer or a number");
#if GPZ_HOST_RANDOM
    drawing::shuffle(array, count,
                     [&](int n) { return group_.args.host_random->masked_integer(n); });
#else
    drawing::shuffle(array, count, [&](int n) { return drawing::fair_index(next_word(), n); });
#endif
  }

  // Calls f(i) for each i below count, in any order or at once: an index must never write what
  // another reads or writes. Each index draws from a stream of its own.
  template <class F>
  void each(int count, F f) const {
    const u64 resume_at = ++draw_position_;
    const auto visit = [&](int i) {
      draw_position_ = scramble(resume_at) + (u64(i) << 32);
      f(i);
    };
    if constexpr (COOPERATIVE) {
      share_out(count, visit);
    } else if (together_) {
      share_out(count, visit);
    } else if (count <= 8) {
      UNROLLED for (int i = 0; i < count; ++i) visit(GPZ_BACKWARDS ? count - 1 - i : i);
    } else {
      for (int i = 0; i < count; ++i) visit(GPZ_BACKWARDS ? count - 1 - i : i);
    }
    draw_position_ = resume_at;
  }

  // For a cooperative world's serial work.
  template <class F>
  void once(F f) const {
    each(1, [&](int) { f(); });
  }

#if GPZ_DEBUG
  // Outside `each`, every thread of an env's crew runs the rules, so a write there is a race.
  // The CPU would never show it; a checksum of the tile does.
  void forbid_unseen_writes() const {
    Fault& fault = *group_.args.fault;
    if (together_ && checksum_ != checksum(group_) && !fault.kind) {
      fault = {WRITE_OUTSIDE_EACH, {}};
    }
  }

 private:
  mutable u64 checksum_ = 0;

  void allow_writes_so_far() const {
    if (together_) checksum_ = checksum(group_);
  }
#else
  void forbid_unseen_writes() const {}

 private:
  void allow_writes_so_far() const {}
#endif

  // One loop serves a crew and a thread alone, since each copy of a long `visit` slows the compile.
  template <class Visit>
  void share_out(int count, Visit visit) const {
    const bool in_crew = together_;
    if (in_crew) {
      forbid_unseen_writes();
      together_ = false;
      crew_barrier<EACH_CREW>();  // Slower threads may still be reading what this loop will write.
    }
    spread_over_crew<EACH_CREW>(count, visit, in_crew);
    if (in_crew) {
      crew_barrier<EACH_CREW>();
      together_ = true;
      allow_writes_so_far();
    }
  }

  // The key and the episode stay out of the tile: a step that draws nothing never loads them.
  u64 next_word() {
    const Args& args = group_.args;
    return draw_word(stream_for(args.random_key[env_], args.episode[env_]), ++draw_position_);
  }
  u32 next_bits() { return u32(next_word() >> 32); }
};
