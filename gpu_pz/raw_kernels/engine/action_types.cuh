// Reads actions of any ordinary dtype in place, so that a step needs no conversion kernel.

// By integer arithmetic, because most GPUs are slow at doubles. It rounds as a cast does, but stops
// at the largest float, since finite actions are clipped and not refused.
inline float from_float64(u64 bits, bool of_a_choice) {
  constexpr u64 REBIAS = u64(1023 - 127) << 52, SMALLEST_NORMAL = REBIAS + (1ull << 52);
  const u64 magnitude = bits & ~(1ull << 63);
  const u64 rebiased = magnitude - REBIAS;
  const u64 rounded = (rebiased + 0x0fffffff + (rebiased >> 29 & 1)) >> 29;
  u32 result = u32(min<u64>(rounded, 0x7f7fffff));
  if (magnitude < SMALLEST_NORMAL) result = 0;
  if (magnitude >> 52 == 0x7ff) result = 0x7f800000;
  // Rounding must not make a whole number of a discrete action that was nearly one.
  const bool inexact = magnitude < SMALLEST_NORMAL ? magnitude != 0 : (bits & 0x1fffffff) != 0;
  if (of_a_choice && inexact) return -1.0f;
  return bit_cast<float>(result | u32(bits >> 63) << 31);
}

inline float from_float16(u32 bits) {
  const u32 exponent = bits >> 10 & 31, fraction = bits & 1023;
  u32 result = (exponent + 127 - 15) << 23 | fraction << 13;
  if (exponent == 0) result = bit_cast<u32>(float(i32(fraction)) * (1.0f / 16777216.0f));
  if (exponent == 31) result = 0x7f800000;
  return bit_cast<float>(result | (bits >> 15) << 31);
}

template <class T>
T action_as(const Args& args, i64 index) {
  return static_cast<const T*>(args.actions)[index];
}

inline u64 action_bits(const Args& args, i64 index) {
  const i64 type = args.action_type;
  if (type <= TYPE_UINT8) return action_as<u8>(args, index);
  if (type <= TYPE_BFLOAT16) return action_as<u16>(args, index);
  if (type <= TYPE_FLOAT32) return action_as<u32>(args, index);
  return action_as<u64>(args, index);
}

inline float action_as_float(const Args& args, i64 index, int column) {
  const u64 bits = action_bits(args, index);
  const i64 type = args.action_type;
  if (type == TYPE_FLOAT64) return from_float64(bits, is_choice(args, column));
  if (type == TYPE_FLOAT32) return bit_cast<float>(u32(bits));
  if (type == TYPE_FLOAT16) return from_float16(u32(bits));
  if (type == TYPE_BFLOAT16) return bit_cast<float>(u32(bits) << 16);
  if (type == TYPE_INT8) return float(i8(bits));
  if (type == TYPE_INT16) return float(i16(bits));
  if (type == TYPE_INT32) return float(i32(bits));
  if (type == TYPE_INT64) return float(i64(bits));
  return float(bits);
}

// Calls use(read), where read(index, column) gives an action. The usual dtypes get their own loops.
template <class F>
void with_action_reader(const Args& args, F use) {
  if constexpr (DISCRETE) {
    if (args.action_type == TYPE_INT64)
      return use([&](i64 i, int) { return action_as<i64>(args, i); });
    if (args.action_type == TYPE_INT32)
      return use([&](i64 i, int) { return action_as<i32>(args, i); });
  } else if (args.action_type == TYPE_FLOAT32) {
    return use([&](i64 i, int) { return action_as<float>(args, i); });
  }
  use([&](i64 i, int column) { return action_as_float(args, i, column); });
}

// A discrete action as an index, or a value past every limit if it is negative or fractional.
inline u32 as_choice(i32 value) { return u32(value); }
inline u32 as_choice(i64 value) {
  const u32 high = u32(value >> 32);
  return u32(value) | high | (0u - high);  // Comparing 64-bit values would not vectorise.
}
inline u32 as_choice(float value) { return float(to_int(value)) == value ? to_int(value) : ~0u; }
