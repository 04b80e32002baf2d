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

// What a view knows beside its type. They are constants, which vanish once the rules are inlined.
struct ViewTraits {
  // Types cannot tell these apart, since their pitches coincide in some builds.
  enum Home : u8 { FIELD, OUTPUT, COPY } home = FIELD;
  // A member of the World, or the row of a range-for, is the array itself, and no variable.
  bool pinned = false;
#ifdef __CUDACC__
  // Multiplies the type's pitch. Where the CPU takes one env at a time all arrays have a pitch of
  // 1, and this keeps their types alike on the GPU too.
  int spacing = 1;
#else
  static constexpr int spacing = 1;
#endif

  ViewTraits with_pin(bool pin) const {
    ViewTraits traits = *this;
    traits.pinned = pin;
    return traits;
  }
};

// Those of a member of the World.
inline ViewTraits field_traits([[maybe_unused]] int spacing) {
#ifdef __CUDACC__
  return {ViewTraits::FIELD, true, spacing};
#else
  return {ViewTraits::FIELD, true};
#endif
}

// _backends/rule_warnings.py defines this. A call of `view_moves` outlasts the optimiser only where
// a view is known to move.
#ifdef GPZ_FINDING_MOVES
__attribute__((warning("gpz: moves"))) void view_moves();
#define GPZ_MAY_MOVE [[deprecated("gpz: may move")]]
#else
#define GPZ_MAY_MOVE
#endif

// The comparisons take this base, so that any which the rules define for arrays is a better match.
template <class A>
struct Comparable {};

template <class A, class B, OnlyIf<arrays::LENGTH<B> >= 0> = 0>
bool operator==(const Comparable<A>& a, const B& b) {
  return arrays::equal(static_cast<const A&>(a), b);
}

template <class A, class B, OnlyIf<arrays::LENGTH<B> >= 0> = 0>
bool operator!=(const Comparable<A>& a, const B& b) {
  return !(a == b);
}

template <class T, int SIZE, class B>
bool operator==(const T (&a)[SIZE], const Comparable<B>& b) {
  return b == a;
}

template <class T, int SIZE, class B>
bool operator!=(const T (&a)[SIZE], const Comparable<B>& b) {
  return b != a;
}

template <class T, int PITCH, int... SHAPE>
class ArrayCursor;
template <class T, int SIZE, int... INNER>
class ArrayCopy;

// Consecutive elements lie PITCH apart, with other envs' elements between them. Constructing one
// from another gives a second view. Assigning to one writes its elements, with one exception that
// released rules count on: a variable that is assigned a view of its own kind moves to that one.
template <class T, int PITCH, int SIZE, int... INNER>
class Array : public Comparable<Array<T, PITCH, SIZE, INNER...>> {
  static constexpr int STRIDE = (PITCH * ... * INNER);
  T* data;
  IndexCheck check;
  ViewTraits traits;

  template <int COUNT, int LENGTH>
  friend void write_bits(Array<u8, 1, LENGTH>, int, u64);
  template <class, int, int...>
  friend class ArrayCursor;
  template <class, int, int...>
  friend class ArrayCopy;

 public:
  Array(T* data, IndexCheck check, ViewTraits traits = {})
      : data(data), check(check), traits(traits) {}
  Array(const Array& other) : Array(other.data, other.check, other.traits.with_pin(false)) {}

  static constexpr int size() { return SIZE; }

  decltype(auto) operator[](int index) { return at<T>(index); }
  decltype(auto) operator[](int index) const { return at<const T>(index); }

  // Never chosen. It stops the compiler from supplying an assignment that copies the pointer.
  void operator=(const volatile Array&) = delete;

  template <class Source>
  Array& operator=(const Source& source) {
    arrays::write(*this, source);
    return *this;
  }

  template <int COUNT>
  Array& operator=(const arrays::Listed<T, INNER...> (&list)[COUNT]) {
    arrays::write(*this, list);
    return *this;
  }

  // These two are here for the error that they give.
  template <class Source>
  void operator=(const Source& source) const {
    arrays::write(*this, source);
  }

  template <int COUNT>
  void operator=(const arrays::Listed<T, INNER...> (&list)[COUNT]) const {
    arrays::write(*this, list);
  }

  template <class Element = T, OnlyIf<!arrays::READ_ONLY<Element>> = 0>
  GPZ_MAY_MOVE Array& operator=(const Array& other) & {
    const bool moves = !traits.pinned & (traits.home == other.traits.home);
#ifdef GPZ_FINDING_MOVES
    if (__builtin_constant_p(moves) && moves) view_moves();
#endif
    if (moves) return move_to(other);
    arrays::write(*this, other);
    return *this;
  }

  template <class Element = T, OnlyIf<arrays::READ_ONLY<Element>> = 0>
  [[deprecated("this array is read-only, so nothing is copied: it now views the other one")]]
  Array& operator=(const Array& other) & {
    return move_to(other);
  }

  template <class Value>
  void fill(Value value) {
    arrays::fill(*this, value);
  }

  template <class Value>
  void fill(Value value) const {
    arrays::fill(*this, value);
  }

  auto begin() { return ArrayCursor<T, PITCH, INNER...>(data, check, traits, 0); }
  auto end() { return ArrayCursor<T, PITCH, INNER...>(data, check, traits, SIZE); }
  auto begin() const { return ArrayCursor<const T, PITCH, INNER...>(data, check, traits, 0); }
  auto end() const { return ArrayCursor<const T, PITCH, INNER...>(data, check, traits, SIZE); }

 private:
  Array& move_to(const Array& other) {
    data = other.data;
    check = other.check;
#ifdef __CUDACC__
    traits.spacing = other.traits.spacing;
#endif
    return *this;
  }

  template <class Element>
  decltype(auto) at(int index) const {
    Element* element = data + check(index, SIZE) * (STRIDE * traits.spacing);
    if constexpr (sizeof...(INNER) == 0) {
      return *element;
    } else {
      return Array<Element, PITCH, INNER...>(element, check, traits.with_pin(false));
    }
  }
};

namespace arrays {
template <class T, int PITCH, int SIZE, int... INNER>
constexpr int LENGTH<Array<T, PITCH, SIZE, INNER...>> = SIZE;
}

// Where a range-for stands.
template <class T, int PITCH, int... SHAPE>
class ArrayCursor {
  T* first;
  int pitch, index;

 public:
  ArrayCursor(T* first, IndexCheck, ViewTraits traits, int index)
      : first(first), pitch(PITCH * traits.spacing), index(index) {}

  T& operator*() const { return first[index * pitch]; }
  void operator++() { ++index; }
  bool operator!=(const ArrayCursor& other) const { return index != other.index; }
};

// Among rows it holds a view of the present one, so that `auto&` has something to bind to.
template <class T, int PITCH, int SIZE, int... INNER>
class ArrayCursor<T, PITCH, SIZE, INNER...>
    : public ArrayCursor<T, ((PITCH * SIZE) * ... * INNER)> {
  using Starts = ArrayCursor<T, ((PITCH * SIZE) * ... * INNER)>;
  Array<T, PITCH, SIZE, INNER...> row;

 public:
  ArrayCursor(T* first, IndexCheck check, ViewTraits traits, int index)
      : Starts(first, check, traits, index), row(first, check, traits.with_pin(true)) {}

  auto& operator*() {
    row.data = &Starts::operator*();
    return row;
  }
};

// Sets COUNT neighbouring bytes of an observation to the low bits of `bits`, lowest first.
template <int COUNT, int SIZE>
void write_bits(Array<u8, 1, SIZE> row, int first, u64 bits) {
  static_assert(COUNT <= 64);
  // One product spreads four bits over the four bytes of a word.
  constexpr u32 SPREAD = 0x00204081, ONES = 0x01010101;
#if GPZ_DEBUG
  for (int i = 0; i < COUNT; ++i) row[first + i] = bits >> i & 1;
#elif defined(__CUDACC__)
  if (row.traits.spacing != 1) {
    for (int i = 0; i < COUNT; ++i) row[first + i] = bits >> i & 1;
    return;
  }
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
