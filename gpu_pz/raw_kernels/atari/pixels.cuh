// A set of a line's 160 pixels, as bits with the leftmost lowest.

constexpr int WIDTH = 160, WORDS_A_LINE = WIDTH / 32;

#ifdef __CUDACC__

struct Pixels {
  u32 words[WORDS_A_LINE];
  u32 operator[](int word) const { return words[word]; }
};

template <class F>
Pixels by_word(F f) {
  return {{f(0), f(1), f(2), f(3), f(4)}};
}

// clang-format off
Pixels operator&(Pixels a, Pixels b) { return by_word([&](int i) { return a[i] & b[i]; }); }
Pixels operator|(Pixels a, Pixels b) { return by_word([&](int i) { return a[i] | b[i]; }); }
Pixels operator^(Pixels a, Pixels b) { return by_word([&](int i) { return a[i] ^ b[i]; }); }
Pixels operator&(Pixels a, u32 each) { return by_word([&](int i) { return a[i] & each; }); }
Pixels operator~(Pixels a)           { return by_word([&](int i) { return ~a[i]; }); }
Pixels pixels_from(const u32& first) { return by_word([&](int i) { return (&first)[i]; }); }
// clang-format on

bool any(Pixels a) { return a[0] | a[1] | a[2] | a[3] | a[4]; }

#else

// No vector is passed to code that was compiled apart.
#pragma GCC diagnostic ignored "-Wpsabi"

// One vector, whose last three words must be masked off before `any`. Tables have zeros there.
using Pixels = u32 __attribute__((vector_size(32)));

Pixels pixels_from(const u32& first) {
  Pixels pixels;
  __builtin_memcpy(&pixels, &first, sizeof pixels);
  return pixels;
}

bool any(Pixels a) {
#ifdef __AVX__
  using Longs = long long __attribute__((vector_size(32)));
  return !__builtin_ia32_ptestz256(Longs(a), Longs(a));
#else
  return a[0] | a[1] | a[2] | a[3] | a[4];
#endif
}

#endif

Pixels before(const World& w, int x) { return pixels_from(w.pixels_before[x][0]); }

int lowest_bit(u32 word) {
#ifdef __CUDACC_RTC__
  return __ffs(word) - 1;
#else
  return __builtin_ctz(word);
#endif
}

// Of a set that is not empty.
int leftmost(Pixels pixels) {
  u32 word = pixels[WORDS_A_LINE - 1];
  int start = WIDTH - 32;
  UNROLLED for (int i = WORDS_A_LINE - 2; i >= 0; --i) {
    if (pixels[i]) word = pixels[i], start = 32 * i;
  }
  return start + lowest_bit(word);
}
