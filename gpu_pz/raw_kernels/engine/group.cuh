// The envs that one CUDA block or CPU thread is working on: `count` of them, from `first`.
struct Group {
  const Args& args;
  Tile& tile;
  i64 first;
  int count;
};
