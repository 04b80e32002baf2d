// The envs that one CUDA block or CPU thread is working on: `count` of them, from `first`.
struct Group {
  const Args& args;
  Tile& tile;
  i64 first;
  int count;
  // For each lane, the scratch that is in place.
  Scratch* scratch;
};

// A block's or a thread's part of the workspace holds its tile, if that is there, and then scratch.
inline Group group_at(const Args& args, Tile& tile, i64 first, i64 worker) {
  u8* scratch = WORKSPACE_BYTES ? args.workspace + worker * WORKSPACE_BYTES + TILE_BYTES : nullptr;
  const int count = int(min<i64>(LANES, args.num_envs - first));
  return {args, tile, first, count, reinterpret_cast<Scratch*>(scratch)};
}
