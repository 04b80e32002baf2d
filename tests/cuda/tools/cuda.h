// The part of CUDA C++ that the engine uses, for a host compiler. Anything else fails to compile.
#pragma once

#include "emulator.h"

#define __CUDACC__ 1
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time. Without `used`, a variable that nobody writes would read as zero.
#define __shared__ static __attribute__((used))

#define threadIdx (::emu::thread_index())
#define blockIdx (::emu::block_index())
#define blockDim (::emu::block_size())
#define gridDim (::emu::grid_size())
#define __syncthreads() ::emu::barrier(__FILE__, __LINE__)
#define __syncwarp(mask) ::emu::warp_barrier(mask)

inline void __threadfence() {}
inline void __threadfence_system() {}

inline float sqrtf(float x) { return __builtin_sqrtf(x); }
inline float fabsf(float x) { return __builtin_fabsf(x); }
inline float floorf(float x) { return __builtin_floorf(x); }

namespace emu {

template <class T>
struct Exactly {
  using Type = T;
};

// CUDA's atomics order nothing but themselves.
template <class T, class Update>
T atomic(T* address, Update update) {
  static_assert(sizeof(T) >= 4 && T(1) / 2 == 0, "atomics are for 32-bit and 64-bit integers");
  T old = __atomic_load_n(address, __ATOMIC_RELAXED);
  __atomic_store_n(address, update(old), __ATOMIC_RELAXED);
  return old;
}

template <class Args>
constexpr Size args_size(void (*)(Args)) {
  return sizeof(Args);
}

// The argument lies in host memory, which the kernel itself may not read.
template <class Args>
[[gnu::no_sanitize_thread, gnu::noinline]] void call(void (*kernel)(Args), const void* bytes) {
  Args args;
  __builtin_memcpy(static_cast<void*>(&args), bytes, sizeof args);
  kernel(args);
}

}  // namespace emu

#define EMU_ATOMIC(name, result)                                \
  template <class T>                                            \
  T name(T* address, typename emu::Exactly<T>::Type value) {    \
    return emu::atomic(address, [=](T old) { return result; }); \
  }

EMU_ATOMIC(atomicAdd, old + value)
EMU_ATOMIC(atomicOr, old | value)
EMU_ATOMIC(atomicExch, value)
EMU_ATOMIC(atomicMin, value < old ? value : old)
EMU_ATOMIC(atomicMax, value > old ? value : old)

template <class T>
T atomicCAS(T* address, typename emu::Exactly<T>::Type expected,
            typename emu::Exactly<T>::Type value) {
  return emu::atomic(address, [=](T old) { return old == expected ? value : old; });
}

// The linker's marks. A kernel's only variables with static storage are its __shared__ ones.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], __bss_start[], _end[];

#define EMU_EXPORT(name)                                                                  \
  extern "C" __attribute__((visibility("default")))                                       \
  const emu::Kernel emu_kernel_##name = {[](const void* args) { emu::call(name, args); }, \
                                         emu::args_size(name), __ehdr_start, __bss_start, _end};
