// The native library's entry points. Each thread of the pool takes runs of tiles.

namespace gpz {

#include "cpu_subnormals.cuh"

#if GPZ_DEBUG
#define GPZ_FLATTEN
#else
#define GPZ_FLATTEN __attribute__((flatten))
#endif

// The caller has just written the actions, so they are usually in another core's cache.
inline void prefetch_actions(const Args& args, i64 first) {
  const i64 env_bytes = ACTION_COLUMNS * (args.action_type >= TYPE_INT64 ? 8 : 4);
  for (i64 at = 0; at < min<i64>(LANES * env_bytes, 4096); at += 64) {
    __builtin_prefetch(reinterpret_cast<void*>(u64(args.actions) + first * env_bytes + at));
  }
}

// Everything is inlined here, beside a private copy of the arguments and a local tile: only then
// can the compiler see that no output overlaps them, which it must before it vectorises.
template <void JOB(const Group&)>
GPZ_FLATTEN __attribute__((noinline)) void run_tiles(const Args& shared, i64 begin, i64 end,
                                                     int worker) {
  const Args args = shared;
  const auto run = [&](Tile& tile) {
    for (i64 first = begin * LANES; first < end * LANES; first += LANES) {
      prefetch_actions(args, first + LANES);
      JOB(group_at(args, tile, first, worker));
    }
  };
  if constexpr (TILE_IN_WORKSPACE) {
    run(*reinterpret_cast<Tile*>(args.workspace + worker * WORKSPACE_BYTES));
  } else {
    Tile tile;
    run(tile);
  }
}

template <void JOB(const Group&)>
void run_batch(const Args& args) {
  const auto task = [](const void* args, i64 begin, i64 end, int worker) {
    const FlushSubnormals flush;
    const Args& shared = *static_cast<const Args*>(args);
    messages::run_listening(shared, [&] { run_tiles<JOB>(shared, begin, end, worker); });
  };
  const i64 tiles = (args.num_envs + LANES - 1) / LANES;
  if (args.num_threads == 1) return task(&args, 0, tiles, 0);
  using Task = void (*)(const void*, i64, i64, int);
  using Pool = void (*)(Task, const void*, i64, int);
  reinterpret_cast<Pool>(args.pool)(task, &args, tiles, int(args.num_threads));
}

// Most batches pass this, and then no state has to be loaded to see whose actions count.
GPZ_FLATTEN inline bool every_action_in_space(const Args& shared) {
  const Args args = shared;
  const FlushSubnormals flush;
  int bad = 0;
  with_action_reader(args, [&](auto read) {
    if constexpr (UNIFORM_ACTIONS) {
      for (i64 i = 0; i < args.num_envs * ACTION_COLUMNS; ++i)
        bad |= !in_space(args, 0, read(i, 0));
    } else {
      for (i64 env = 0; env < args.num_envs; ++env) {
        for (int column = 0; column < ACTION_COLUMNS; ++column) {
          const bool padding = args.action_sizes[column] == 0;
          bad |= !padding & !in_space(args, column, read(env * ACTION_COLUMNS + column, column));
        }
      }
    }
  });
  return !bad;
}

}  // namespace gpz

// Each returns the kind of fault on record.

extern "C" long long gpz_step(const gpz::Args* args) {
  gpz::run_batch<gpz::advance>(*args);
  return args->fault->kind;
}

extern "C" long long gpz_checked_step(const gpz::Args* args) {
  if (gpz::STRICT_MASK || !gpz::every_action_in_space(*args)) {
    gpz::run_batch<gpz::check_actions>(*args);
  }
  return args->fault->kind ? args->fault->kind : gpz_step(args);
}

extern "C" long long gpz_sample(const gpz::Args* args) {
  gpz::run_batch<gpz::sample_actions>(*args);
  return args->fault->kind;
}
