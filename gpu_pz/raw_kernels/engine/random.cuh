// Counter-based random numbers: a draw is a hash of an env's key and of where the draw stands.
// Nothing is carried from draw to draw, so no result depends on batch size, threads or device.

constexpr u64 GOLDEN_RATIO = 0x9e3779b97f4a7c15ull;

// A bijection in which each input bit flips half of the output. The constants are David Stafford's
// "Mix13", as in SplitMix64.
constexpr u64 scramble(u64 x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebull;
  return x ^ (x >> 31);
}

// The seed is scrambled first, or seed 1 would be seed 0 moved along by one env.
constexpr u64 key_for(u64 seed, i64 env_index) {
  return scramble(scramble(seed + GOLDEN_RATIO) + u64(env_index));
}

constexpr u64 stream_for(u64 key, i64 round) { return scramble(key + u64(round) * GOLDEN_RATIO); }

constexpr u64 draw_word(u64 stream, u64 position) { return scramble(stream ^ scramble(position)); }
constexpr u32 draw_bits(u64 stream, u64 position) { return u32(draw_word(stream, position) >> 32); }

inline float uniform_from(u32 bits, float low, float high) {
  return low + (high - low) * (float(i32(bits >> 8)) * (1.0f / 16777216.0f));
}

inline int integer_from(u32 bits, int count) { return int(u64(bits) * u32(count) >> 32); }

// Calls `Generator.standard_normal`.
using HostNormal = double (*)();

#if GPZ_HOST_RANDOM
// NumPy's bitgen_t. One-env adapters draw from it as a `Generator` does, so that a seed gives the
// episode that it gives in the original.
struct HostRandom {
  void* state;
  u64 (*next_uint64)(void*);
  u32 (*next_uint32)(void*);
  double (*next_double)(void*);

  float uniform(double low, double high) const {
    return float(low + (high - low) * next_double(state));
  }

  // Lemire's method: reject the few products that would favour small results.
  int integer(u32 count) const {
    if (count <= 1) return 0;
    const u32 unfair = (0u - count) % count;
    for (;;) {
      const u64 product = u64(next_uint32(state)) * count;
      if (u32(product) >= unfair) return int(product >> 32);
    }
  }

  // `Generator.shuffle` has another method: take just enough low bits, and reject what is too
  // large.
  int masked_integer(u32 count) const {
    const u32 mask = ~0u >> __builtin_clz(count - 1);
    for (;;) {
      const u32 index = next_uint32(state) & mask;
      if (index < count) return int(index);
    }
  }
};
#else
struct HostRandom;
#endif
