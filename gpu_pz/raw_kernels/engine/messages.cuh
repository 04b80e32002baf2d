// printf and assert for the rules. Both hand their values to Python, which writes the text, so it
// is alike on both devices and goes where Python's own output does.

#if GPZ_PRINTS || GPZ_ASSERTS

namespace messages {

// _runtime/printing.py reads these.
enum Kind : i64 { INT32, INT64, UNSIGNED, FLOAT, DOUBLE, TEXT };
struct Value {
  i64 kind;
  u64 bits;
};
template <int COUNT>
struct Message {
  i64 env, count;
  Value values[COUNT];  // The format comes first.
};

inline Value value_of(int x) { return {INT32, u64(x)}; }
inline Value value_of(long x) { return {INT64, u64(x)}; }
inline Value value_of(i64 x) { return {INT64, u64(x)}; }
inline Value value_of(u32 x) { return {UNSIGNED, x}; }
inline Value value_of(unsigned long x) { return {UNSIGNED, x}; }
inline Value value_of(u64 x) { return {UNSIGNED, x}; }
inline Value value_of(float x) { return {FLOAT, bit_cast<u32>(x)}; }
inline Value value_of(double x) { return {DOUBLE, bit_cast<u64>(x)}; }
inline Value value_of(const void* x) { return {UNSIGNED, u64(x)}; }
inline Value value_of(const char* x) { return {x ? TEXT : UNSIGNED, u64(x)}; }

template <class T>
Value printable(const T& x) {
  if constexpr (__is_enum(T)) {
    return value_of(i64(x));
  } else {
    return value_of(x);
  }
}

#ifdef __CUDACC__
#include "cuda_messages.cuh"
#else
#include "cpu_messages.cuh"
#endif

}  // namespace messages

#else

// Rules that use neither pay nothing. cuda_messages.cuh says what each is for.
namespace messages {
inline void begin_listening(const Args&) {}
inline void enter(const Group&, int /*lane*/, bool /*repeats*/) {}
inline void set_final_pass(bool) {}
inline void set_repeating(bool) {}
inline void leave_if_stopped() {}
struct OnItsOwn {
  explicit OnItsOwn(bool = true) {}
};
template <class F>
void run_listening(const Args&, F f) {
  f();
}
}  // namespace messages

#endif

#if GPZ_PRINTS
template <class... Given>
int printf(const char* format, const Given&... given) {
  constexpr int COUNT = 1 + sizeof...(Given);
  if (messages::is_heard()) {
    messages::print<COUNT>(
        {messages::env(), COUNT, {messages::value_of(format), messages::printable(given)...}});
  }
  return 0;
}
#endif
