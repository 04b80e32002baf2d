// The trainer's kernels for many runs at once. A block never spans two runs, so what a run gets
// does not depend on the others. Unless it says otherwise, a kernel's table has a row for each run.

// A draw is a hash of the run's key, its env-steps so far, and the draw's turn in the iteration.
struct Dice {
  const i64 *keys, *steps;

  u64 stream(i64 run, i64 turn) const { return stream_for(stream_for(keys[run], *steps), turn); }
};

// Fills [steps, runs, width], from a table with a row for each step of each run.
namespace draw_noise {

struct Args {
  Tiling tiling;
  Dice dice;
  float* noise;
  i64 turn, runs, gaussian;
};

// Never 0 or 1, so that all noise is finite.
inline float open_unit(u32 bits) { return (float(i32(bits >> 9)) + 0.5f) * (1.0f / 8388608.0f); }

inline void run(const Args& args, const Patch& patch) {
  const i64 row = patch.first_row;
  const u64 stream = stream_for(args.dice.stream(row % args.runs, args.turn), row / args.runs);
  float* noise = args.noise + row * patch.columns;
  if (args.gaussian) {  // Box and Muller's transform.
    each_column(patch, [&](i64 i) {
      const u64 bits = stream_for(stream, i);
      const float radius = sqrt(-2.0f * log(open_unit(u32(bits >> 32))));
      noise[i] = radius * cos(2.0f * PI * open_unit(u32(bits)));
    });
  } else {  // Gumbel's distribution.
    each_column(patch,
                [&](i64 i) { noise[i] = -log(-log(open_unit(u32(stream_for(stream, i) >> 32)))); });
  }
}

}  // namespace draw_noise

// The first places of a shuffle of [0, size), with no sort.
namespace draw_order {

struct Args {
  Tiling tiling;
  Dice dice;
  i64* order;
  i64 turn, size, bits;  // 2^bits is at least `size`.
};

constexpr int ROUNDS = 4;

inline void run(const Args& args, const Patch& patch) {
  const u64 stream = args.dice.stream(patch.first_row, args.turn);
  u64 keys[ROUNDS];
  UNROLLED
  for (int round = 0; round < ROUNDS; ++round) keys[round] = stream_for(stream, round);
  const u32 mask = u32((1ull << args.bits) - 1);
  const int shift = int(args.bits + 1) / 2;
  // Each line is a bijection on `bits` bits.
  const auto mixed = [&](u32 x) {
    UNROLLED
    for (int round = 0; round < ROUNDS; ++round) {
      x = (x * (u32(keys[round] >> 32) | 1) + u32(keys[round])) & mask;
      x ^= x >> shift;
    }
    return x;
  };
  i64* order = args.order + patch.first_row * patch.columns;
  each_column(patch, [&](i64 i) { order[i] = mixed(u32(i)); });
  // Following a cycle until it comes back into range gives a bijection on that range.
  each_column(patch, [&](i64 i) {
    while (order[i] >= args.size) order[i] = mixed(u32(order[i]));
  });
}

}  // namespace draw_order

// Its table is the rows to take, with as many whole parts for each run.
namespace sum_runs {

struct Args {
  Tiling tiling;
  const double* mean;   // [runs, columns]
  Sum* sums;            // [runs, parts, columns]
  const Element* rows;  // [runs, stored, columns]
  const u8* counted;    // [runs, flags]
  const i64* order;     // [runs, taken], or null for the first rows
  i64 parts, stored, flags, taken;
};

inline void run(const Args& args, const Patch& whole) {
  const i64 run = whole.part / args.parts, columns = whole.columns;
  Patch patch = whole;
  patch.first_row = whole.part % args.parts * args.tiling.part_rows;
  patch.end_row = Patch::smaller(patch.first_row + args.tiling.part_rows, args.taken);
  Own<double> mean;
  each_lane(patch.width,
            [&](int lane) { mean[lane] = args.mean[run * columns + patch.first_column + lane]; });
  spread(patch, mean);
  LaneSums sums(patch);
  const auto add = [&](auto source_of) {
    each_cell(patch, [&](int lane, i64 index, i64 row) {
      const i64 source = source_of(row), column = index - row * columns;
      const bool counted = args.counted[run * args.flags + source];
      const double offset = args.rows[(run * args.stored + source) * columns + column] - mean[lane];
      sums.add(lane, counted ? offset : 0);
      sums.count[lane] += counted ? 1 : 0;
    });
  };
  if (args.order) {
    add([&](i64 row) { return args.order[run * args.taken + row]; });
  } else {
    add([](i64 row) { return row; });
  }
  sums.each_column(patch,
                   [&](i64 column, Sum sum) { args.sums[whole.part * columns + column] = sum; });
}

}  // namespace sum_runs

namespace merge_runs {

struct Args {
  Tiling tiling;
  const Sum* sums;
  Moments moments;  // Each is [runs, columns], the count too.
  float *centre, *spread;
  double least_variance;
  i64 parts;
};

inline void run(const Args& args, const Patch& patch) {
  const Moments& moments = args.moments;
  each_column(patch, [&](i64 column) {
    Sum sum = {};
    for (i64 part = 0; part < args.parts; ++part) {
      const Sum more = args.sums[(patch.first_row * args.parts + part) * patch.columns + column];
      sum = {sum.count + more.count, sum.offsets + more.offsets, sum.squares + more.squares};
    }
    const i64 i = patch.first_row * patch.columns + column;
    const Merged now = merged(moments.mean[i], moments.var[i], moments.count[i], sum);
    moments.mean[i] = now.mean;
    moments.var[i] = now.var;
    moments.count[i] += sum.count;
    args.centre[i] = float(now.mean);
    args.spread[i] = sqrt(float(now.var + args.least_variance));
  });
}

}  // namespace merge_runs

namespace adam_step {

struct Args {
  Tiling tiling;
  float *parameters, *mean, *square;
  const float* gradient;
  const float *norm, *most_norm, *rate;  // [runs]
  const i64* steps;                      // [runs], counting this one
};

inline void run(const Args& args, const Patch& patch) {
  const i64 run = patch.first_row;
  const AdamStep step(args.norm[run], args.most_norm[run], args.rate[run], args.steps[run]);
  each_column(patch, [&](i64 column) {
    const i64 i = run * patch.columns + column;
    step(args.gradient[i], args.mean[i], args.square[i], args.parameters[i]);
  });
}

}  // namespace adam_step
