// The CUDA kernels. A block takes one tile at a time.

namespace gpz {

// A tile too large for shared memory lives in the block's part of the workspace.
template <bool IN_WORKSPACE = TILE_IN_WORKSPACE>
Tile& tile_of_block(const Args& args) {
  if constexpr (IN_WORKSPACE) {
    return *reinterpret_cast<Tile*>(args.workspace + blockIdx.x * TILE_BYTES);
  } else {
    __shared__ Tile tile;
    return tile;
  }
}

template <class Job>
void for_each_tile(const Args& args, Job job) {
  Tile& tile = tile_of_block(args);
  for (i64 first = i64(blockIdx.x) * LANES; first < args.num_envs;
       first += i64(gridDim.x) * LANES) {
    job(Group{args, tile, first, int(min<i64>(LANES, args.num_envs - first))});
    barrier();
  }
}

}  // namespace gpz

// With no least number of blocks, ptxas spills a few registers to fit one more on a multiprocessor.
extern "C" __global__ void __launch_bounds__(gpz::THREADS, gpz::max(512 / gpz::THREADS, 1))
    gpz_step(const gpz::Args args) {
  gpz::for_each_tile(args, [](const gpz::Group& g) { gpz::advance(g); });
}

extern "C" __global__ void __launch_bounds__(gpz::THREADS) gpz_check(const gpz::Args args) {
  gpz::for_each_tile(args, [](const gpz::Group& g) { gpz::check_actions(g); });
}

extern "C" __global__ void __launch_bounds__(gpz::THREADS) gpz_sample(const gpz::Args args) {
  gpz::for_each_tile(args, [](const gpz::Group& g) { gpz::sample_actions(g); });
}
