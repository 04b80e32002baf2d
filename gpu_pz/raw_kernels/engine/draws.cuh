// What `w.normal` and `w.shuffle` make of random bits.

namespace drawing {

// The Box-Muller transform. The smallest `u` is 2^-32, so no result is beyond 6.7 either way.
inline float standard_normal(u64 word) {
  const float u = (float(i32(word >> 33)) + 0.5f) * (1.0f / 2147483648.0f);
  return sqrt(-2.0f * log(u)) * cos(uniform_from(u32(word), -PI, PI));
}

// With 64 bits behind it, each result's chance is within 2^-64 of fair, and no draw is rejected.
inline int fair_index(u64 word, u32 count) {
  return int(((word >> 32) * count + (u64(u32(word)) * count >> 32)) >> 32);
}

// Fisher and Yates's shuffle, in NumPy's order. pick(n) gives an index below n.
template <class A, class Pick>
void shuffle(A& array, int count, Pick pick) {
  for (int last = count - 1; last > 0; --last) arrays::exchange(array[last], array[pick(last + 1)]);
}

}  // namespace drawing
