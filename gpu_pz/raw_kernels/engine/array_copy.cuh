// `copy` and `swap`, for the values behind views.

// An array that owns its elements. A bad index is reported under the name of the field it came
// from.
template <class T, int SIZE, int... INNER>
class ArrayCopy : public Comparable<ArrayCopy<T, SIZE, INNER...>> {
  // Left unset, these would draw false warnings at the line of the rules that copies.
  T values[max((SIZE * ... * INNER), 1)] = {};
  IndexCheck check;

  auto view() { return Array<T, 1, SIZE, INNER...>(values, check, {ViewTraits::COPY}); }
  auto view() const { return Array<const T, 1, SIZE, INNER...>(values, check, {ViewTraits::COPY}); }

 public:
  template <class Element, int PITCH>
  explicit ArrayCopy(const Array<Element, PITCH, SIZE, INNER...>& source) : check(source.check) {
    *this = source;
  }

  static constexpr int size() { return SIZE; }

  decltype(auto) operator[](int index) & { return view()[index]; }
  decltype(auto) operator[](int index) const& { return view()[index]; }

  // A view of a temporary would outlive it.
  auto operator[](int index) && {
    if constexpr (sizeof...(INNER) == 0) {
      return view()[index];
    } else {
      return ArrayCopy<T, INNER...>(view()[index]);
    }
  }

  template <class Source>
  ArrayCopy& operator=(const Source& source) {
    arrays::write(*this, source);
    return *this;
  }

  template <int COUNT>
  ArrayCopy& operator=(const arrays::Listed<T, INNER...> (&list)[COUNT]) {
    arrays::write(*this, list);
    return *this;
  }

  template <class Value>
  void fill(Value value) {
    arrays::fill(*this, value);
  }

  auto begin() { return view().begin(); }
  auto end() { return view().end(); }
  auto begin() const { return view().begin(); }
  auto end() const { return view().end(); }
};

namespace arrays {
template <class T, int SIZE, int... INNER>
constexpr int LENGTH<ArrayCopy<T, SIZE, INNER...>> = SIZE;
}

// The `assign` for views takes its row by value, and would write to a copy of the copy.
template <class T, int SIZE>
void assign(ArrayCopy<T, SIZE>& pair, Vec2 value) {
  pair[0] = value.x;
  pair[1] = value.y;
}

// Argument-dependent lookup does not follow a using-directive. So a function in here never competes
// with one of the same name in the rules, which simply hides it.
namespace hideable {

template <class T, int PITCH, int SIZE, int... INNER>
auto copy(const Array<T, PITCH, SIZE, INNER...>& source) {
  return ArrayCopy<T, SIZE, INNER...>(source);
}

template <class T, int PITCH, int SIZE, int... INNER>
auto copy(const Array<const T, PITCH, SIZE, INNER...>& source) {
  return ArrayCopy<T, SIZE, INNER...>(source);
}

template <class T, int SIZE, int... INNER>
auto copy(const ArrayCopy<T, SIZE, INNER...>& source) {
  return source;
}

template <class A, class B>
void swap(A&& a, B&& b) {
  arrays::exchange(a, b);
}

}  // namespace hideable

using namespace hideable;
