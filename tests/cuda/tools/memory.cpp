// Checks and records a kernel's loads and stores. The kernel is compiled with -fsanitize=thread
// only for the call that this puts before each access; these functions take the sanitiser's place.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "emulator.h"

namespace emu {
namespace {

struct Access {
  uint64_t instruction, address;
  uint32_t size, is_store, block, thread, barriers_passed;
};

std::vector<Range> buffers;  // In order of address.
bool recording;
std::vector<Access> record;

bool in_a_buffer(Address address, Size size) {
  auto next = std::partition_point(buffers.begin(), buffers.end(),
                                   [=](Range buffer) { return buffer.begin <= address; });
  return next != buffers.begin() && next[-1].holds(address, size);
}

inline void touch(const volatile void* pointer, Size size, Size alignment, bool is_store,
                  void* instruction) {
  const Address address = Address(pointer);
  if (here.stack.holds(address, size)) return;
  const char* verb = is_store ? "store" : "load";
  if (address & (alignment - 1)) fail("misaligned %s of %zu bytes at %#zx", verb, size, address);
  const Kernel& kernel = *here.launch->kernel;
  if (Range{Address(kernel.image_begin), Address(kernel.image_end)}.holds(address, size)) return;
  if (!in_a_buffer(address, size))
    fail("%s of %zu bytes at %#zx, outside this device's memory", verb, size, address);
  if (recording)
    record.push_back({Address(instruction), address, uint32_t(size), is_store, here.block,
                      here.thread, here.barriers_passed});
}

}  // namespace
}  // namespace emu

#define TOUCH(address, size, alignment, is_store) \
  emu::touch(address, size, alignment, is_store, __builtin_return_address(0))

#define PLAIN_HOOKS(bytes)                                                        \
  void __tsan_read##bytes(void* address) { TOUCH(address, bytes, bytes, false); } \
  void __tsan_write##bytes(void* address) { TOUCH(address, bytes, bytes, true); }

#define ATOMIC_HOOKS(bits)                                                              \
  uint##bits##_t __tsan_atomic##bits##_load(const volatile void* address, int) {        \
    TOUCH(address, bits / 8, bits / 8, false);                                          \
    return *static_cast<const volatile uint##bits##_t*>(address);                       \
  }                                                                                     \
  void __tsan_atomic##bits##_store(volatile void* address, uint##bits##_t value, int) { \
    TOUCH(address, bits / 8, bits / 8, true);                                           \
    *static_cast<volatile uint##bits##_t*>(address) = value;                            \
  }

extern "C" {

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_read_range(void* address, emu::Size size) { TOUCH(address, size, 1, false); }
void __tsan_write_range(void* address, emu::Size size) { TOUCH(address, size, 1, true); }
void __tsan_init() {}

// Names the memory that the next launch may touch, and starts an empty record.
void emu_watch(const emu::Range* buffers, emu::Size count, int recording) {
  emu::buffers.assign(buffers, buffers + count);
  emu::recording = recording;
  emu::record.clear();
}

const void* emu_record(emu::Size* count) {
  *count = emu::record.size();
  return emu::record.data();
}

}  // extern "C"
