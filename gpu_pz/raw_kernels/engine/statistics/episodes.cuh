// Reports the episodes that a step ended, and keeps the latest in rings. The table has one column.

struct Episodes {
  float* returns;
  i32* lengths;
  double* seconds;
};

struct Endings {
  u8* done;
  Episodes totals;  // Zero where not `done`.
  i64* count;       // Of all episodes so far.
  // How many ended in each part, and then the count before this step.
  i64* tallies;
};

namespace report_episodes {

struct Args {
  Tiling tiling;
  Endings endings;
  const u8 *terminated, *truncated;
  const float* returns;
  const i32* env_lengths;
  double* start_times;
  double envs_per_slot, last_call, now;
};

inline void run(const Args& args, const Patch& patch) {
  const Endings& endings = args.endings;
  Own<i32> ended;
  each_lane(LANES, [&](int lane) { ended[lane] = 0; });
  each_value(patch, [&](int lane, i64 slot) {
    const u8 done = args.terminated[slot] | args.truncated[slot];
    endings.done[slot] = done;
    ended[lane] += done;
  });
  each_value(patch, [&](int, i64 slot) {
    // A division would take longer than all the rest.
    const i32 length = args.env_lengths[i64((slot + 0.5) * args.envs_per_slot)];
    const double started = args.start_times[slot], start = length == 1 ? args.last_call : started;
    const float total = args.returns[slot];
    const bool done = endings.done[slot] != 0;
    args.start_times[slot] = start;
    endings.totals.returns[slot] = done ? total : 0;
    endings.totals.lengths[slot] = done ? length : 0;
    endings.totals.seconds[slot] = done ? args.now - start : 0;
  });
  fold(patch, ended);
  each_lane(1, [&](int) {
    endings.tallies[patch.part] = ended[0];
    if (patch.is_first()) endings.tallies[args.tiling.parts] = *endings.count;
  });
}

}  // namespace report_episodes

// Episode number n goes to place n % length. A step's episodes are numbered in order of slot.
namespace keep_episodes {

struct Args {
  Tiling tiling;
  Endings endings;
  Episodes rings;
  i64 length;
};

// The sum of tallies[first] up to tallies[end], for every lane.
inline i64 tally(const Patch& patch, const i64* tallies, i64 first, i64 end) {
  SHARED i64 total;
  Own<i64> sums;
  each_lane(LANES, [&](int lane) { sums[lane] = 0; });
  for (; first < end; first += LANES) {
    const int lanes = int(Patch::smaller(LANES, end - first));
    each_lane(lanes, [&](int lane) { sums[lane] += tallies[first + lane]; });
  }
  fold(patch, sums);
  each_lane(1, [&](int) { total = sums[0]; });
  barrier();
  return total;
}

inline void run(const Args& args, const Patch& patch) {
  const Endings& endings = args.endings;
  const i64 parts = args.tiling.parts, ended = endings.tallies[patch.part];
  if (!ended && !patch.is_first()) return;
  const i64 count = endings.tallies[parts] + tally(patch, endings.tallies, 0, parts);
  const i64 later = tally(patch, endings.tallies, patch.part + 1, parts);
  if (patch.is_first()) each_lane(1, [&](int) { *endings.count = count; });
  if (!ended || later >= args.length) return;

  // Each lane takes a run of neighbouring slots, and learns the number of its first episode.
  SHARED i64 numbers[LANES];
  const i64 run = (patch.end_row - patch.first_row + LANES - 1) / LANES;
  const auto start = [&](int lane) {
    return Patch::smaller(patch.first_row + lane * run, patch.end_row);
  };
  each_lane(LANES, [&](int lane) {
    i64 own = 0;
    for (i64 slot = start(lane); slot < start(lane + 1); ++slot) own += endings.done[slot];
    numbers[lane] = own;
  });
  barrier();
  each_lane(1, [&](int) {
    i64 number = count - later;
    for (int lane = LANES - 1; lane >= 0; --lane) numbers[lane] = number -= numbers[lane];
  });
  barrier();
  each_lane(LANES, [&](int lane) {
    i64 number = numbers[lane];
    for (i64 slot = start(lane); slot < start(lane + 1); ++slot) {
      if (!endings.done[slot] || ++number <= count - args.length) continue;
      const i64 place = (number - 1) % args.length;
      args.rings.returns[place] = endings.totals.returns[slot];
      args.rings.lengths[place] = endings.totals.lengths[slot];
      args.rings.seconds[place] = endings.totals.seconds[slot];
    }
  });
}

}  // namespace keep_episodes
