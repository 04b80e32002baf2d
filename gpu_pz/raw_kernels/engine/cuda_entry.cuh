// The CUDA kernels. A block takes one tile at a time.

namespace gpz {

// A tile too large for shared memory lives in the block's part of the workspace.
template <bool IN_WORKSPACE = TILE_IN_WORKSPACE>
Tile& tile_of_block(const Args& args) {
  if constexpr (IN_WORKSPACE) {
    return *reinterpret_cast<Tile*>(args.workspace + blockIdx.x * WORKSPACE_BYTES);
  } else {
    __shared__ Tile tile;
    return tile;
  }
}

// Only blocks with a workspace are fewer than the tiles. The others get no loop, which would keep
// values in registers for a second pass that never comes.
template <void JOB(const Group&)>
GPZ_ALWAYS_INLINE void for_each_tile(const Args& args) {
  messages::begin_listening(args);
  Tile& tile = tile_of_block(args);
  for (i64 first = i64(blockIdx.x) * LANES; first < args.num_envs;
       first += i64(gridDim.x) * LANES) {
    JOB(group_at(args, tile, first, blockIdx.x));
    if (WORKSPACE_BYTES == 0) return;
    barrier();
  }
}

// A multiprocessor's shared memory in KB, from the CUDA programming guide's table.
#if __CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1200
constexpr i64 SHARED_KB = 228;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 870
constexpr i64 SHARED_KB = 164;
#else
constexpr i64 SHARED_KB = 100;  // Or less, which only leaves registers unused.
#endif

// Left to itself, the assembler spills to fit more blocks on a multiprocessor. Aiming at 1,024
// threads allows each 64 registers, or more where shared memory holds fewer blocks.
constexpr i64 SHARED_BYTES = (TILE_IN_WORKSPACE ? 0 : sizeof(Tile)) + STAGE_BYTES;
// Rules that work on scratch in main memory, such as a solver's, are long and get twice as many.
constexpr int RESIDENT_THREADS = LANES > 1 && WORKSPACE_BYTES > 0 ? max(512, THREADS) : 1024;
constexpr int RESIDENT_BLOCKS =
    min<i64>(RESIDENT_THREADS / THREADS, SHARED_KB * 1024 / (SHARED_BYTES + 1024));

}  // namespace gpz

#define GPZ_KERNEL extern "C" __global__ void __launch_bounds__(gpz::THREADS, gpz::RESIDENT_BLOCKS)

// This lets a function that is not inlined read the argument where it lies, instead of a copy.
#if __CUDA_ARCH__ >= 700
#define GPZ_IN_PLACE __grid_constant__
#else
#define GPZ_IN_PLACE
#endif

GPZ_KERNEL gpz_step(const GPZ_IN_PLACE gpz::Args args) {
  if (args.veto && *args.veto) return;  // gpz_check, queued just before, met a bad action.
  gpz::for_each_tile<gpz::advance>(args);
}

GPZ_KERNEL gpz_check(const GPZ_IN_PLACE gpz::Args args) {
  gpz::for_each_tile<gpz::check_actions>(args);
}

GPZ_KERNEL gpz_sample(const GPZ_IN_PLACE gpz::Args args) {
  gpz::for_each_tile<gpz::sample_actions>(args);
}
