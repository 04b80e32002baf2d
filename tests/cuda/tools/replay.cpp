// Runs recorded launches in a process of their own, which the sanitisers need.
// Usage: replay KERNELS.so < LAUNCHES, in the format that `sanitizers.py` writes.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "emulator.h"

namespace {

void read_exactly(void* destination, size_t size) {
  if (fread(destination, 1, size, stdin) == size) return;
  fputs("replay: the recording ends early\n", stderr);
  exit(2);
}

uint64_t read_number() {
  uint64_t number;
  read_exactly(&number, sizeof number);
  return number;
}

std::string read_bytes() {
  std::string bytes(read_number(), 0);
  read_exactly(bytes.data(), bytes.size());
  return bytes;
}

// An allocation of its own and of the exact size, so that one byte too far is out of bounds.
char* read_buffer() {
  constexpr size_t CUDA_ALIGNMENT = 256;
  const size_t size = read_number();
  void* buffer;
  if (posix_memalign(&buffer, CUDA_ALIGNMENT, size)) abort();
  read_exactly(buffer, size);
  return static_cast<char*>(buffer);
}

const char* replay_one(void* library) {
  emu::Launch launch{};
  launch.kernel = static_cast<emu::Kernel*>(dlsym(library, ("emu_kernel_" + read_bytes()).c_str()));
  if (!launch.kernel) return dlerror();
  launch.grid = read_number();
  launch.block = read_number();
  std::string args = read_bytes();
  std::vector<char*> buffers(read_number());
  for (char*& buffer : buffers) buffer = read_buffer();
  for (uint64_t pointers = read_number(); pointers > 0; --pointers) {
    const uint64_t place = read_number();
    const char* pointer = buffers[read_number()];
    pointer += read_number();
    memcpy(&args[place], &pointer, sizeof pointer);
  }
  launch.args = args.data();
  const char* failure = emu_launch(&launch);
  for (char* buffer : buffers) free(buffer);
  return failure;
}

}  // namespace

int main(int, char** arguments) {
  void* library = dlopen(arguments[1], RTLD_NOW);
  const char* failure = library ? nullptr : dlerror();
  for (uint64_t launches = read_number(); launches > 0 && !failure; --launches)
    failure = replay_one(library);
  if (failure) fprintf(stderr, "%s\n", failure);
  return failure != nullptr;
}
