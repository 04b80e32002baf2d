// CUDA's threads as fibers: a block at a time, each thread running alone from barrier to barrier.
#include <sanitizer/common_interface_defs.h>
#include <sanitizer/tsan_interface.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cfenv>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "emulator.h"

// Null unless that sanitiser's runtime is in the process.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __tsan_create_fiber
#pragma weak __tsan_get_current_fiber
#pragma weak __tsan_switch_to_fiber
#pragma weak __tsan_acquire
#pragma weak __tsan_release

namespace emu {

Place here;

namespace {

constexpr unsigned MAX_THREADS = 1024, WARP = 32;
constexpr Size STACK_BYTES = 513 * 1024;  // Not a power of two, or all share one cache set.
constexpr unsigned char POISON = 0xCD;

struct Fiber {
  void* registers[5];
  const void* stack;
  Size stack_bytes;
  void* tsan;
  bool started, exited;
  const char* barrier_file;
  int barrier_line;  // Zero once the thread has returned.
  unsigned awaited;  // The threads of its warp that it waits for, if it is at a warp's barrier.
  char warp_meetings[2];
  unsigned warp_meetings_held;
};

Fiber scheduler, fibers[MAX_THREADS];
char failure[400];

// ThreadSanitizer is told of no order between threads but this: all that arrive at a barrier come
// before all that leave it. Two objects alternate, as a thread can reach the next barrier before
// another has left the last.
char meetings[2];
unsigned meetings_held;

void arrive() {
  if (__tsan_release) __tsan_release(&meetings[meetings_held % 2]);
}

void leave() {
  if (__tsan_acquire) __tsan_acquire(&meetings[(meetings_held - 1) % 2]);
}

void run_thread();

// swapcontext makes a system call at every switch, so a ucontext serves only to enter a new stack.
[[gnu::noinline]] void enter(Fiber& fiber) {
  if (fiber.started) __builtin_longjmp(fiber.registers, 1);
  fiber.started = true;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {const_cast<void*>(fiber.stack), 0, fiber.stack_bytes};
  makecontext(&context, run_thread, 0);
  setcontext(&context);
}

void finish_switch(Fiber& to, void* fake_stack) {
  if (!__sanitizer_finish_switch_fiber) return;
  if (&to == &scheduler) return __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
  __sanitizer_finish_switch_fiber(fake_stack, &scheduler.stack, &scheduler.stack_bytes);
}

[[gnu::noinline]] void switch_fiber(Fiber& from, Fiber& to) {
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_bytes);
  if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(to.tsan, __tsan_switch_to_fiber_no_sync);
  if (!__builtin_setjmp(from.registers)) enter(to);
  finish_switch(from, fake_stack);
}

void pause_at(const char* file, int line) {
  Fiber& self = fibers[here.thread];
  self.barrier_file = file;
  self.barrier_line = line;
  arrive();
  switch_fiber(self, scheduler);
  leave();
}

// A fiber serves the same thread of every block.
void run_thread() {
  finish_switch(fibers[here.thread], nullptr);
  leave();
  for (;;) {
    here.launch->kernel->call(here.launch->args);
    pause_at(nullptr, 0);
  }
}

void resume(unsigned thread) {
  Fiber& fiber = fibers[thread];
  if (!fiber.stack) {
    fiber.stack_bytes = STACK_BYTES;
    fiber.stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (__tsan_create_fiber) fiber.tsan = __tsan_create_fiber(0);
  }
  here.thread = thread;
  here.stack = {Address(fiber.stack), Address(fiber.stack) + STACK_BYTES};
  switch_fiber(scheduler, fiber);
}

void check_that_all_wait_together(unsigned threads) {
  const Fiber* waiting = std::find_if(fibers, fibers + threads,
                                      [](const Fiber& fiber) { return fiber.barrier_line != 0; });
  if (waiting == fibers + threads) return;
  for (unsigned thread = 0; thread < threads; ++thread) {
    if (fibers[thread].exited || fibers[thread].barrier_line == waiting->barrier_line) continue;
    snprintf(failure, sizeof failure, "block %u, thread %u: %s while others wait at %s:%d",
             here.block, thread, fibers[thread].barrier_line ? "at another barrier" : "returned",
             waiting->barrier_file, waiting->barrier_line);
    return;
  }
}

// Gives the threads that wait at a warp's barrier. All that they name must wait there too.
std::vector<unsigned> release_warp_barriers(const std::vector<unsigned>& order) {
  std::vector<unsigned> released;
  for (unsigned thread : order) {
    const unsigned awaited = fibers[thread].awaited;
    if (!awaited) continue;
    for (unsigned place = 0; place < WARP; ++place) {
      const unsigned other = thread / WARP * WARP + place;
      if (!(awaited >> place & 1) || fibers[other].awaited == awaited || fibers[other].exited)
        continue;
      snprintf(failure, sizeof failure, "block %u, thread %u: waits in vain for thread %u",
               here.block, thread, other);
      return {};
    }
    released.push_back(thread);
  }
  for (unsigned thread : released) fibers[thread].awaited = 0;
  return released;
}

void run_to_the_next_barrier(std::vector<unsigned> ready, std::minstd_rand& random) {
  for (; !ready.empty(); ready = release_warp_barriers(ready)) {
    std::shuffle(ready.begin(), ready.end(), random);
    for (unsigned thread : ready) {
      if (!fibers[thread].exited) resume(thread);
      if (*failure) return;
    }
  }
}

void run_block(const std::vector<unsigned>& order, std::minstd_rand& random) {
  // Not memset, which AddressSanitizer would stop at the gaps that it leaves between variables.
  const Kernel& kernel = *here.launch->kernel;
  for (volatile char* byte = kernel.shared_begin; byte < kernel.image_end; ++byte) *byte = POISON;
  here.barriers_passed = 0;
  for (unsigned thread : order) fibers[thread].awaited = fibers[thread].warp_meetings_held = 0;
  const auto waits = [](unsigned thread) { return fibers[thread].barrier_line != 0; };
  for (unsigned thread : order) fibers[thread].exited = false;
  do {
    arrive();
    ++meetings_held;
    run_to_the_next_barrier(order, random);
    if (*failure) return;
    ++here.barriers_passed;
    check_that_all_wait_together(order.size());
  } while (!*failure && std::any_of(order.begin(), order.end(), waits));
}

// CuPy compiles with -ftz=true.
void flush_subnormals() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1u << 24);
#endif
}

}  // namespace

Dim3 thread_index() { return {here.thread, 0, 0}; }
Dim3 block_index() { return {here.block, 0, 0}; }
Dim3 block_size() { return {here.launch->block, 1, 1}; }
Dim3 grid_size() { return {here.launch->grid, 1, 1}; }

void barrier(const char* file, int line) { pause_at(file, line); }

// It orders only the threads that it names. They meet at the first one's objects.
void warp_barrier(unsigned mask) {
  if (!(mask >> here.thread % WARP & 1)) fail("a warp's barrier does not name its own thread");
  Fiber& self = fibers[here.thread];
  Fiber& first = fibers[here.thread / WARP * WARP + __builtin_ctz(mask)];
  char* meeting = &first.warp_meetings[self.warp_meetings_held++ % 2];
  self.awaited = mask;
  if (__tsan_release) __tsan_release(meeting);
  switch_fiber(self, scheduler);
  if (__tsan_acquire) __tsan_acquire(meeting);
}

// The fiber starts afresh for the next block.
void exit_thread() {
  Fiber& self = fibers[here.thread];
  self.exited = true;
  self.started = false;
  pause_at(nullptr, 0);
}

void fail(const char* format, ...) {
  int used = snprintf(failure, sizeof failure, "block %u, thread %u: ", here.block, here.thread);
  va_list values;
  va_start(values, format);
  vsnprintf(failure + used, sizeof failure - used, format, values);
  va_end(values);
  enter(scheduler);
  __builtin_unreachable();
}

}  // namespace emu

extern "C" const char* emu_launch(const emu::Launch* launch) {
  using namespace emu;
  if (launch->block < 1 || launch->block > MAX_THREADS) return "a block has 1 to 1,024 threads";
  std::vector<unsigned> order(launch->block);
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(launch->seed + 1);
  scheduler.started = true;
  if (__tsan_get_current_fiber) scheduler.tsan = __tsan_get_current_fiber();
  here.launch = launch;
  *failure = 0;

  fenv_t callers_arithmetic;
  fegetenv(&callers_arithmetic);
  flush_subnormals();
  for (unsigned turn = launch->skipped; turn < launch->grid && !*failure; ++turn) {
    here.block = launch->reverse ? launch->grid - 1 - turn : turn;
    run_block(order, random);
  }
  fesetenv(&callers_arithmetic);
  ++meetings_held;
  leave();

  if (!*failure) return nullptr;
  for (Fiber& fiber : fibers) fiber.started = false;  // They stand in the middle of the kernel.
  return failure;
}
