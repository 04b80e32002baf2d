// A view that is indexed like a C array, whatever the memory behind it looks like.

// In debug mode a view knows its field's name, and a bad index is reported instead of used.
struct IndexCheck {
#if GPZ_DEBUG
  const char* field;
  Fault* fault;

  IndexCheck(const char* field, Fault* fault) : field(field), fault(fault) {}

  int operator()(int index, int size) const {
    if (index >= 0 && index < size) return index;
    if (!fault->kind) *fault = {BAD_INDEX, {i64(field), index, size}};
    return 0;
  }
#else
  IndexCheck(const char*, Fault*) {}
  int operator()(int index, int) const { return index; }
#endif
};

// Consecutive elements lie PITCH apart, with other envs' elements between them.
template <class T, int PITCH, int SIZE, int... INNER>
class Array {
  static constexpr int STRIDE = (PITCH * ... * INNER);
  T* data;
  IndexCheck check;

 public:
  Array(T* data, IndexCheck check) : data(data), check(check) {}

  static constexpr int size() { return SIZE; }

  decltype(auto) operator[](int index) { return at<T>(index); }
  decltype(auto) operator[](int index) const { return at<const T>(index); }

 private:
  template <class Element>
  decltype(auto) at(int index) const {
    Element* element = data + check(index, SIZE) * STRIDE;
    if constexpr (sizeof...(INNER) == 0) {
      return *element;
    } else {
      return Array<Element, PITCH, INNER...>(element, check);
    }
  }
};

namespace arrays {

// The first dimension of any kind of array, or -1 for what is not one.
template <class A>
constexpr int LENGTH = -1;
template <class A>
constexpr int LENGTH<A&> = LENGTH<A>;
template <class T, int SIZE>
constexpr int LENGTH<T (&)[SIZE]> = SIZE;
template <class T, int PITCH, int SIZE, int... INNER>
constexpr int LENGTH<Array<T, PITCH, SIZE, INNER...>> = SIZE;

template <class A, class B>
void exchange(A&& a, B&& b) {
  if constexpr (LENGTH<A> >= 0) {
    for (int i = 0; i < LENGTH<A>; ++i) arrays::exchange(a[i], b[i]);
  } else {
    const auto kept = a;
    a = b;
    b = kept;
  }
}

}  // namespace arrays

// Sets COUNT neighbouring bytes of an observation to the low bits of `bits`, lowest first.
template <int COUNT, int SIZE>
void write_bits(Array<u8, 1, SIZE> row, int first, u64 bits) {
  static_assert(COUNT <= 64);
  // One product spreads four bits over the four bytes of a word.
  constexpr u32 SPREAD = 0x00204081, ONES = 0x01010101;
#if GPZ_DEBUG
  for (int i = 0; i < COUNT; ++i) row[first + i] = bits >> i & 1;
#elif defined(__CUDACC__)
  // A GPU stores only aligned words. Three bytes at each end cover whatever those leave out.
  constexpr int EDGE = COUNT < 12 ? COUNT : 3;
  UNROLLED for (int i = 0; i < EDGE; ++i) row[first + i] = bits >> i & 1;
  if constexpr (EDGE < COUNT) {
    UNROLLED for (int i = COUNT - EDGE; i < COUNT; ++i) row[first + i] = bits >> i & 1;
    const int head = u32(0 - u64(&row[first])) % 4;
    u32* words = reinterpret_cast<u32*>(&row[first + head]);
    bits >>= head;
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
    for (int word = 0; word < COUNT / 4; ++word) {
      const bool fits = word < (COUNT - 3) / 4 || head <= COUNT % 4;
      if (fits) words[word] = (u32(bits >> 4 * word) & 15) * SPREAD & ONES;
    }
  }
#else
  if constexpr (COUNT > 32) {
    write_bits<32>(row, first, bits);
    write_bits<COUNT - 32>(row, first + 32, bits >> 32);
  } else if constexpr (COUNT > 4) {
    using Words = u32 __attribute__((vector_size(32)));
    const Words bytes =
        ((Words{} + u32(bits)) >> Words{0, 4, 8, 12, 16, 20, 24, 28} & 15) * SPREAD & ONES;
    __builtin_memcpy(&row[first], &bytes, COUNT);
  } else if constexpr (COUNT > 0) {
    const u32 bytes = (u32(bits) & 15) * SPREAD & ONES;
    __builtin_memcpy(&row[first], &bytes, COUNT);
  }
#endif
}
