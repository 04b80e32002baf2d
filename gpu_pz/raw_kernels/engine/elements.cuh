// Work on every element of any kind of array: a view, a copy or a C array.

// Takes a template out of the running unless CONDITION holds.
template <bool CONDITION>
struct Condition {};
template <>
struct Condition<true> {
  using Holds = int;
};
template <bool CONDITION>
using OnlyIf = typename Condition<CONDITION>::Holds;

namespace arrays {

// The first dimension of an array, or -1 for what is not one.
template <class A>
constexpr int LENGTH = -1;
template <class A>
constexpr int LENGTH<A&> = LENGTH<A>;
template <class A>
constexpr int LENGTH<const A> = LENGTH<A>;
template <class T, int SIZE>
constexpr int LENGTH<T[SIZE]> = SIZE;
template <class T, int SIZE>
constexpr int LENGTH<const T[SIZE]> = SIZE;

template <class T>
constexpr bool READ_ONLY = false;
template <class T>
constexpr bool READ_ONLY<const T> = true;
template <class T>
constexpr bool READ_ONLY<T&> = READ_ONLY<T>;

// A short loop is unrolled, so that the CPU can still vectorise the rules around it.
template <int COUNT, class F>
void for_each_index(F f) {
  if constexpr (COUNT <= 8) {
    UNROLLED for (int i = 0; i < COUNT; ++i) f(i);
  } else {
    for (int i = 0; i < COUNT; ++i) f(i);
  }
}

// Calls f on each pair of elements that have the same indices.
template <class A, class B, class F>
void for_each_pair(A&& a, B&& b, F f) {
  if constexpr (LENGTH<A> != LENGTH<B>) {
    static_assert(LENGTH<A> == LENGTH<B>, "both sides must be arrays of the same shape");
  } else if constexpr (LENGTH<A> < 0) {
    f(a, b);
  } else {
    for_each_index<LENGTH<A>>([&](int i) { arrays::for_each_pair(a[i], b[i], f); });
  }
}

template <class T, class Value>
void set(T& element, const Value& value) {
  static_assert(!READ_ONLY<T>, "this array is read-only");
  if constexpr (!READ_ONLY<T>) element = value;
}

// Two views of one shape are either the same or wholly apart, so the order does not matter.
template <class To, class From>
void write(To& to, const From& from) {
  arrays::for_each_pair(to, from, [](auto& a, const auto& b) { arrays::set(a, b); });
}

template <class A, class Value>
void fill(A& array, Value value) {
  arrays::for_each_pair(array, array, [=](auto& a, auto&) { arrays::set(a, value); });
}

template <class A, class B>
void exchange(A&& first, B&& second) {
  arrays::for_each_pair(first, second, [](auto& a, auto& b) {
    const auto kept = a;
    arrays::set(a, b);
    arrays::set(b, kept);
  });
}

template <class A, class B>
bool equal(const A& first, const B& second) {
  int differences = 0;
  arrays::for_each_pair(first, second, [&](auto a, auto b) { differences |= a != b; });
  return !differences;
}

// An item of a braced list: a number, or a row of them. It converts as an assignment would, where
// a list of plain Ts would refuse to narrow.
template <class T, int... SHAPE>
struct Listed {
  T value;

  template <class Number>
  Listed(Number number) : value(number) {}
  operator T() const { return value; }
};

template <class T, int SIZE>
struct Listed<T, SIZE> {
  T values[SIZE];

  template <class... Numbers>
  Listed(Numbers... numbers) : values{Listed<T>(numbers)...} {
    static_assert(sizeof...(Numbers) == SIZE, "both sides must be arrays of the same shape");
  }
  T operator[](int index) const { return values[index]; }
};

template <class T, int SIZE>
constexpr int LENGTH<Listed<T, SIZE>> = SIZE;

}  // namespace arrays
