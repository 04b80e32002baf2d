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

// Sets COUNT neighbouring bytes of an observation to the low bits of `bits`, lowest first.
template <int COUNT, int SIZE>
void write_bits(Array<u8, 1, SIZE> row, int first, u32 bits) {
  static_assert(COUNT <= 32);
#if defined(__CUDACC__) || GPZ_DEBUG
  UNROLLED for (int i = 0; i < COUNT; ++i) row[first + i] = bits >> i & 1;
#else
  // Eight at a time: every byte keeps its own bit of a copy, and a carry moves that to the top.
  constexpr u64 ONES = 0x0101010101010101, DIAGONAL = 0x8040201008040201;
  UNROLLED for (int done = 0; done < COUNT; done += 8) {
    const u64 bytes = (((bits >> done & 255) * ONES & DIAGONAL) + 127 * ONES) >> 7 & ONES;
    __builtin_memcpy(&row[first + done], &bytes, min(COUNT - done, 8));
  }
#endif
}
