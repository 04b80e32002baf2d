// Maths that gives the same bits on both devices: only correctly rounded +, -, *, / and sqrt, in a
// fixed order. There are no branches, so that the CPU can vectorise the callers.

constexpr float PI = 3.14159265f;
constexpr float LARGEST_FLOAT = 3.40282347e38f;

// Beside a float that it knows, NVRTC turns a comparison into the GPU's own minimum or maximum.
// Those order -0 below +0, where a comparison finds them equal.
#ifdef __CUDACC_RTC__
inline float hidden_from_compiler(float x) {
  float same;
  asm("mov.f32 %0, %1;" : "=f"(same) : "f"(x));
  return same;
}
#endif

template <class T>
constexpr T as_compared(T x) {
#ifdef __CUDACC_RTC__
  if constexpr (same_type<T, float>) {
    if (!__builtin_is_constant_evaluated()) return hidden_from_compiler(x);
  }
#endif
  return x;
}

// Of two equal values, both give the second.
template <class T>
constexpr T min(T a, T b) {
  return a < as_compared(b) ? a : b;
}

template <class T>
constexpr T max(T a, T b) {
  return a > as_compared(b) ? a : b;
}

// NaN gives `low`.
template <class T>
constexpr T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}

constexpr int abs(int x) { return x < 0 ? -x : x; }
inline float abs(float x) { return bit_cast<float>(bit_cast<u32>(x) & 0x7fffffffu); }

inline float sqrt(float x) {
#ifdef __CUDACC_RTC__
  return ::sqrtf(x);
#else
  return __builtin_sqrtf(x);
#endif
}

// Rounds towards zero. The devices disagree on floats that no int can hold, hence the clamp.
inline int to_int(float x) { return int(clamp(x, -2147483520.0f, 2147483520.0f)); }

inline float floor(float x) {
  const float whole = float(to_int(x));
  const float below = whole > x ? whole - 1.0f : whole;
  return abs(x) < 8388608.0f ? below : x;
}

namespace series {

// Adding 1.5 * 2^23 leaves the nearest integer in a float's low bits.
constexpr float ROUNDER = 12582912.0f;

// ln 2 in two parts. The first is short, so that its product with an exponent is exact.
constexpr float LN2_HIGH = 0.693359375f;
constexpr float LN2_LOW = -2.12194440e-4f;

// sin(x + quarter_turns * PI / 2), from Taylor series within an eighth of a turn.
inline float sine(float x, u32 quarter_turns) {
  const float rounded = x * (2.0f / PI) + ROUNDER;
  const float k = rounded - ROUNDER;
  const u32 quadrant = bit_cast<u32>(rounded) + quarter_turns;
  const float r = x - k * 1.5703125f - k * 4.83751297e-4f - k * 7.54978995e-8f;
  const float q = r * r;
  const float odd =
      r + r * q * (-1.0f / 6 + q * (1.0f / 120 + q * (-1.0f / 5040 + q * (1.0f / 362880))));
  const float even =
      1.0f + q * (-0.5f +
                  q * (1.0f / 24 + q * (-1.0f / 720 + q * (1.0f / 40320 + q * (-1.0f / 3628800)))));
  return bit_cast<float>(bit_cast<u32>(quadrant & 1 ? even : odd) ^ ((quadrant & 2) << 30));
}

// ln((1 + s) / (1 - s)), for |s| up to 1/3.
inline float log_ratio(float s) {
  const float q = s * s;
  const float tail = 2.0f / 9 + q * (2.0f / 11 + q * (2.0f / 13));
  return 2.0f * s + s * q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7 + q * tail)));
}

}  // namespace series

// Within 2e-7 for |x| up to 10,000.
inline float sin(float x) { return series::sine(x, 0); }
inline float cos(float x) { return series::sine(x, 1); }

// Zero below -87, and no larger than exp(88).
inline float exp(float x) {
  using namespace series;
  const float bounded = clamp(x, -87.0f, 88.0f);
  const float rounded = bounded * 1.44269504f + ROUNDER;
  const float k = rounded - ROUNDER;
  const float r = bounded - k * LN2_HIGH - k * LN2_LOW;
  const float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
  const float near_one = 1.0f + (r + r * r * (0.5f + r * (1.0f / 6 + r * tail)));
  const float power_of_two = bit_cast<float>((bit_cast<u32>(rounded) + 127) << 23);
  return x < -87.0f ? 0.0f : near_one * power_of_two;
}

// For positive, finite x.
inline float log(float x) {
  using namespace series;
  constexpr u32 ROOT_OF_HALF = 0x3f3504f3;
  const i32 exponent = i32(bit_cast<u32>(x) - ROOT_OF_HALF) >> 23;
  const float near_one = bit_cast<float>(bit_cast<u32>(x) - (u32(exponent) << 23));
  const float k = float(exponent);
  return k * LN2_HIGH + (k * LN2_LOW + log_ratio((near_one - 1.0f) / (near_one + 1.0f)));
}

// log(1 + exp(x)), without overflow.
inline float softplus(float x) {
  const float small = exp(-abs(x));
  return max(x, 0.0f) + series::log_ratio(small / (2.0f + small));
}

struct Vec2 {
  float x, y;
};

inline Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
inline Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
inline Vec2 operator*(Vec2 a, float scale) { return {a.x * scale, a.y * scale}; }
inline float length_squared(Vec2 a) { return a.x * a.x + a.y * a.y; }
inline float length(Vec2 a) { return sqrt(length_squared(a)); }

// Reads and writes a pair of floats in a field, such as w.position[agent].
template <class Pair>
Vec2 vec2(Pair pair) {
  return {pair[0], pair[1]};
}

template <class Pair>
void assign(Pair pair, Vec2 value) {
  pair[0] = value.x;
  pair[1] = value.y;
}
