// Rounding, powers and angles, which keep to the rules at the top of maths.cuh.

namespace series {

constexpr u32 SIGN_BIT = 0x80000000, EXPONENT_BITS = 0x7f800000;

inline float infinity() { return bit_cast<float>(EXPONENT_BITS); }

// g++ threads a chain of conditional operators into branches, which it then cannot vectorise.
inline float choose(bool first, float a, float b) {
  const u32 mask = 0u - first;
  return bit_cast<float>((bit_cast<u32>(a) & mask) | (bit_cast<u32>(b) & ~mask));
}

// The devices' own NaNs differ in their bits.
inline float nan_if(bool undefined, float otherwise) {
  return choose(undefined, bit_cast<float>(0x7fc00000u), otherwise);
}

// Negates `x` if `sign` is negative or -0.
inline float flipped_by(float sign, float x) {
  return bit_cast<float>(bit_cast<u32>(x) ^ (bit_cast<u32>(sign) & SIGN_BIT));
}

inline float within(float limit, float x) {
  return choose(abs(x) < limit, x, flipped_by(x, limit));
}

// The other side of a right triangle whose hypotenuse is 1, or 0 if there is none.
inline float other_side(float side) {
  return sqrt(choose(abs(side) < 1.0f, (1.0f - side) * (1.0f + side), 0.0f));
}

// atan(t) for t from 0 to 1. The polynomial in q meets (atan(t) / t - 1) / q at Chebyshev's points.
inline float arctangent(float t) {
  const float q = t * t;
  const float tail =
      -0.0865688026f +
      q * (0.0625016913f + q * (-0.0358715393f + q * (0.0135077713f + q * -0.00238699722f)));
  return t + t * q *
                 (-0.333333313f +
                  q * (0.199997395f + q * (-0.142785683f + q * (0.110337645f + q * tail))));
}

// A number with twice a float's precision: `low` is what rounding took from `high`.
struct Wide {
  float high, low;
};

// The first must be zero or have the larger exponent.
inline Wide exact_sum(float large, float small) {
  const float sum = large + small;
  return {sum, small - (sum - large)};
}

// Dekker's method: halves of 12 bits multiply without rounding.
inline Wide exact_product(float a, float b) {
  const auto top_half = [](float x) { return bit_cast<float>(bit_cast<u32>(x) & 0xfffff000u); };
  const float a1 = top_half(a), a2 = a - a1, b1 = top_half(b), b2 = b - b1, product = a * b;
  return {product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2};
}

// ln 2 to 16 bits, so that its product with an exponent is exact, and the rest.
constexpr float LN2_LEADING = 0.693145751953125f, LN2_REST = 1.42860682e-6f;

// As `log`, with the rounding errors of the leading terms carried along.
inline Wide wide_log(float x) {
  constexpr u32 ROOT_OF_HALF = 0x3f3504f3;
  const i32 exponent = i32(bit_cast<u32>(x) - ROOT_OF_HALF) >> 23;
  const float near_one = bit_cast<float>(bit_cast<u32>(x) - (u32(exponent) << 23));
  const float above = near_one - 1.0f, k = float(exponent);
  const Wide below = exact_sum(1.0f, near_one);
  const float s = above / below.high, q = s * s;
  const Wide back = exact_product(s, below.high);
  const float s_low = (above - back.high - back.low - s * below.low) / below.high;
  const float tail = 2.0f / 7 + q * (2.0f / 9 + q * (2.0f / 11 + q * (2.0f / 13)));
  const float rest = s * q * (2.0f / 3 + q * (2.0f / 5 + q * tail));
  const Wide leading = exact_sum(k * LN2_LEADING, 2.0f * s);
  const Wide sum = exact_sum(leading.high, rest);
  return exact_sum(sum.high, sum.low + leading.low + 2.0f * s_low * (1.0f + q) + k * LN2_REST);
}

// As `exp`, but it overflows and underflows where a float does.
inline float wide_exp(Wide x) {
  const float bounded = within(100.0f, x.high);
  const float rounded = bounded * 1.44269504f + ROUNDER;
  const float k = rounded - ROUNDER;
  const Wide rest = exact_sum(bounded - k * LN2_LEADING, within(1e-3f, x.low) - k * LN2_REST);
  const float r = rest.high;
  const float tail = 1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040 + r * (1.0f / 40320)));
  const float curve = r * r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * tail)));
  const Wide line = exact_sum(1.0f, r);
  const float near_one = line.high + (line.low + rest.low * line.high + curve);
  const i32 exponent = i32(k), half = exponent >> 1;
  const auto two_to = [](i32 power) { return bit_cast<float>(u32(power + 127) << 23); };
  return near_one * two_to(half) * two_to(exponent - half);
}

// A number that is congruent to a * b, and hardly further from zero than the modulus, which has 24
// bits. Floats guess the quotient so nearly that the remainder survives the wrapping of the
// products.
inline i32 product_modulo(i32 a, i32 b, i32 modulus, float inverse) {
  const i32 rough = i32(u32(a) * u32(b) - u32(i32(float(a) * float(b) * inverse)) * u32(modulus));
  return rough - i32(float(rough) * inverse) * modulus;
}

}  // namespace series

// Halves go to the even neighbour, as in Python and NumPy.
inline float round(float x) {
  using namespace series;
  constexpr float ALL_WHOLE = 8388608.0f;
  return choose(abs(x) < ALL_WHOLE, flipped_by(x, abs(x) + ALL_WHOLE - ALL_WHOLE), x);
}

inline float ceil(float x) {
  using namespace series;
  const float nearest = round(x);
  return choose(nearest < x, flipped_by(x, abs(nearest + 1.0f)), nearest);
}

// Exact, with the sign of x. In units of y's last bit, x is its mantissa times a power of two,
// whose remainder comes from repeated squaring.
inline float fmod(float x, float y) {
  using namespace series;
  const u32 x_bits = bit_cast<u32>(abs(x)), y_bits = bit_cast<u32>(abs(y));
  const auto mantissa = [](u32 bits) { return i32((bits & 0x7fffff) | 0x800000); };
  const i32 modulus = mantissa(y_bits), shift = ((x_bits >> 23) - (y_bits >> 23)) & 255;
  const float inverse = 1.0f / float(modulus);
  i32 rest = 1 << (shift >> 4);
  UNROLLED for (int bit = 3; bit >= 0; --bit) {
    rest = product_modulo(rest, rest * (1 + (shift >> bit & 1)), modulus, inverse);
  }
  rest = product_modulo(rest, mantissa(x_bits), modulus, inverse);
  rest += (rest >> 31 & 2 * modulus) - modulus;
  rest += rest >> 31 & modulus;
  const float size = float(rest) * (1.0f / 8388608.0f) * bit_cast<float>(y_bits & EXPONENT_BITS);
  const bool undefined = (x_bits >= EXPONENT_BITS) | !(abs(y) > 0.0f);
  return nan_if(undefined, choose(x_bits < y_bits, x, flipped_by(x, size)));
}

inline float pow(float base, float exponent) {
  using namespace series;
  // Beyond this, every base but 1 overflows or underflows.
  const float y = within(4294967296.0f, exponent), size = abs(base);
  const Wide logarithm = wide_log(size), product = exact_product(y, logarithm.high);
  const float ordinary = wide_exp({product.high, product.low + y * logarithm.low});
  const bool extreme = (size == 0.0f) | (size > LARGEST_FLOAT);
  const float limit = choose((size > 1.0f) == (y > 0.0f), infinity(), 0.0f);
  const bool whole = round(y) == y, odd = whole & (round(0.5f * y) != 0.5f * y);
  const float power = flipped_by(choose(odd, base, 0.0f), choose(extreme, limit, ordinary));
  const bool undefined =
      (base != base) | (exponent != exponent) | ((base < 0.0f) & !extreme & !whole);
  return choose((base == 1.0f) | (exponent == 0.0f), 1.0f, nan_if(undefined, power));
}

inline float tanh(float x) {
  using namespace series;
  const float size = abs(x), q = x * x;
  // Five levels of Lambert's continued fraction.
  const float small = size - size * q * (315.0f + 14.0f * q) / (945.0f + q * (420.0f + 15.0f * q));
  const float large = 1.0f - 2.0f / (exp(2.0f * size) + 1.0f);
  return nan_if(x != x, flipped_by(x, choose(size < 0.75f, small, large)));
}

inline float tan(float x) { return series::flipped_by(x, sin(abs(x)) / cos(abs(x))); }

inline float atan2(float y, float x) {
  using namespace series;
  const bool steep = abs(y) > abs(x);
  const float rise = abs(choose(steep, x, y)), run = abs(choose(steep, y, x));
  // Two zeros or two infinities have no quotient.
  const float slope = choose(rise == 0.0f, 0.0f, choose(rise == run, 1.0f, rise / run));
  const float from_axis = arctangent(slope);
  const bool behind = bit_cast<i32>(x) < 0;
  const float axis = choose(steep, PI / 2, choose(behind, PI, 0.0f));
  const float angle = axis + choose(steep == behind, from_axis, -from_axis);
  return nan_if((x != x) | (y != y), flipped_by(y, angle));
}

inline float atan(float x) { return atan2(x, 1.0f); }

// An argument beyond 1 or -1 counts as that, since rounding puts many a dot product just outside.
inline float asin(float x) { return atan2(x, series::other_side(x)); }
inline float acos(float x) { return atan2(series::other_side(x), x); }
