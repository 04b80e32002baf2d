// `min`, `max` and `clamp` of numbers whose types differ.

namespace mixed {

template <class T>
constexpr bool WHOLE = T(1) / 2 == 0;
template <class T>
constexpr bool SIGNED = T(-1) < T(0);

// C++'s own choice of a type for both, unless that would make a negative number unsigned.
template <class A, class B>
constexpr auto holder() {
  using Sum = decltype(A() + B());
  static_assert(WHOLE<Sum> || same_type<Sum, float>, "write a float with an f, as in 0.5f");
  if constexpr (SIGNED<Sum> || !(SIGNED<decltype(+A())> || SIGNED<decltype(+B())>)) {
    return Sum();
  } else {
    static_assert(sizeof(Sum) < sizeof(i64), "no type holds both a u64 and an int: cast one");
    return i64();
  }
}

template <class First, class... Rest>
using OnlyIfMixed =
    OnlyIf<!(same_type<First, Rest> && ...) && !(__is_class(First) || ... || __is_class(Rest))>;

}  // namespace mixed

// The leading parameter is no type, so a call such as max<i64>(a, 1) never comes here.
namespace hideable {

template <int = 0, class A, class B, mixed::OnlyIfMixed<A, B> = 0>
constexpr auto min(A a, B b) {
  return gpz::min<decltype(mixed::holder<A, B>())>(a, b);
}

template <int = 0, class A, class B, mixed::OnlyIfMixed<A, B> = 0>
constexpr auto max(A a, B b) {
  return gpz::max<decltype(mixed::holder<A, B>())>(a, b);
}

template <int = 0, class A, class B, class C, mixed::OnlyIfMixed<A, B, C> = 0>
constexpr auto clamp(A value, B low, C high) {
  using Lower = decltype(mixed::holder<A, B>());
  return gpz::clamp<decltype(mixed::holder<Lower, C>())>(value, low, high);
}

}  // namespace hideable
