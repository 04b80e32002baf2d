// What the emulator's parts share. It needs no standard header, so kernels compile quickly.
#pragma once

namespace emu {

using Address = __UINTPTR_TYPE__;
using Size = __SIZE_TYPE__;

struct Range {
  Address begin, end;
  bool holds(Address address, Size size) const { return begin <= address && address + size <= end; }
};

struct Kernel {
  void (*call)(const void* args);
  Size args_size;
  // The library's constants come first, and its __shared__ variables last.
  const char* image_begin;
  char* shared_begin;
  char* image_end;
};

struct Launch {
  const Kernel* kernel;
  const void* args;
  unsigned grid, block;
  unsigned reverse;  // Runs the last block first.
  unsigned seed;     // Decides the order of a block's threads between barriers.
  unsigned skipped;  // Leaves out this many blocks, those that would run first.
};

// Where the running thread stands.
struct Place {
  const Launch* launch;
  unsigned block, thread, barriers_passed;
  Range stack;
};

extern Place here;

// Ends the launch from inside one of its threads.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

void barrier(const char* file, int line);
void warp_barrier(unsigned mask);
// PTX's `exit`. From then on no barrier waits for this thread.
void exit_thread();

struct Dim3 {
  unsigned x, y, z;
};

// Calls rather than variables, so that a race detector does not see the scheduler's writes.
[[gnu::const]] Dim3 thread_index();
[[gnu::const]] Dim3 block_index();
[[gnu::const]] Dim3 block_size();
[[gnu::const]] Dim3 grid_size();

}  // namespace emu

// Runs a whole grid. Returns null, or what went wrong.
extern "C" const char* emu_launch(const emu::Launch* launch);
