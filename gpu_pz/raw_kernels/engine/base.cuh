// Types and compiler hints. NVRTC has no standard headers, so neither device uses any.

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

// UNROLLED goes before a short loop of constant length. Once the rules have no loops left, the CPU
// runs neighbouring envs in the lanes of one vector, and the GPU keeps local arrays in registers.
// INDEPENDENT says that no iteration touches another's memory.
#if defined(__CUDACC_RTC__)
#define UNROLLED _Pragma("unroll 8")
#elif defined(__CUDACC__) || GPZ_DEBUG
#define UNROLLED
#define INDEPENDENT
#elif defined(__clang__)
#define UNROLLED _Pragma("unroll 8")
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#if defined(__CUDACC_RTC__) || defined(__clang__)
#define NOT_UNROLLED _Pragma("unroll 1")
#else
#define NOT_UNROLLED _Pragma("GCC unroll 1")
#endif

// NVRTC would make a call of a very long function, which puts what it is passed in local memory.
#ifdef __CUDACC_RTC__
#define GPZ_ALWAYS_INLINE __forceinline__
#else
#define GPZ_ALWAYS_INLINE inline
#endif

template <class To, class From>
To bit_cast(From value) {
#ifdef __CUDACC_RTC__
  // The early releases of NVRTC 12 lack the builtin.
  const union {
    From from;
    To to;
  } both = {value};
  return both.to;
#else
  return __builtin_bit_cast(To, value);
#endif
}

template <class A, class B>
constexpr bool same_type = false;
template <class A>
constexpr bool same_type<A, A> = true;
