// Applies the engine's functions to `given`. Floats come and go as bits, so that any can pass.

void reset(World&) {}

bool step(World& w) {
  const float x = bit_cast<float>(w.given[0]), y = bit_cast<float>(w.given[1]);
  const float found[] = {round(x), ceil(x),     tanh(x),   tan(x),     atan(x),   asin(x),
                         acos(x),  atan2(x, y), pow(x, y), fmod(x, y), max(x, 0), clamp(x, 0, 1)};
  UNROLLED for (int i = 0; i < 6; ++i) {
    w.found[i] = bit_cast<i32>(found[i]);
    w.found[i + 6] = bit_cast<i32>(found[i + 6]);
  }
  return false;
}

void observe(const World&, int, Obs) {}

template <class Expected, class Found>
constexpr bool is(Expected expected, Found found) {
  return same_type<Expected, Found> && expected == found;
}

enum { SEVEN = 7 };
static_assert(is(0.5f, max(0.5f, 0)) && is(0.5f, max(0, 0.5f)) && is(1.0f, clamp(1.5f, 0, 1)));
static_assert(is(2.5f, clamp(9, 0, 2.5f)) && is(7.0f, min(9.0f, SEVEN)) && is(7, min(9, SEVEN)));
static_assert(is(300, max(u8(9), 300)) && is(-1, min(u8(9), -1)) && is(-1, min(u8(9), i8(-1))));
static_assert(is(-1ll, min(4000000000u, -1)) && is(4000000000ll, max(4000000000u, -1)));
static_assert(is(0ll, clamp(-5, 0u, 9u)) && is(1ll << 40, max(1ll << 40, 1)));
static_assert(is(1ull << 63, max(1ull << 63, 1u)) && is(u8(9), max(u8(9), u8(1))));
static_assert(is(1ll, max<i64>(0, 1)) && is(2, max<int>(1, 2.5f)) && is(2, clamp<int>(9, 0, 2.5f)));
