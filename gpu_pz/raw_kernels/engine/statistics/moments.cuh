// Updates the moments from a table of `Element`s, and standardises such a table by them.

namespace sum_rows {

struct Args {
  Tiling tiling;
  Summing to;
  const Element* rows;
  const u8* counted;
};

inline void run(const Args& args, const Patch& patch) {
  sum_patch(args.to, patch, args.counted, [&](i64 index) { return args.rows[index]; });
}

}  // namespace sum_rows

// Its table is the sums, in one part. `merged` may be the old moments themselves.
namespace merge_sums {

struct Args {
  Tiling tiling;
  Summing from;
  Moments merged;
};

inline void run(const Args& args, const Patch& patch) {
  LaneSums sums(patch);
  each_cell(patch, [&](int lane, i64 index, i64) {
    sums.count[lane] += args.from.sums[index].count;
    sums.offsets[lane] += args.from.sums[index].offsets;
    sums.squares[lane] += args.from.sums[index].squares;
  });
  const Moments& old = args.from.moments;
  const double old_count = *args.from.old_count;
  sums.each_column(patch, [&](i64 column, Sum sum) {
    const Merged now = merged(old.mean[column], old.var[column], old_count, sum);
    args.merged.mean[column] = now.mean;
    args.merged.var[column] = now.var;
  });
  if (patch.is_first()) each_lane(1, [&](int) { *args.merged.count = old_count + sums.count[0]; });
}

}  // namespace merge_sums

// Takes one table or two, so that a step's final observations need no launch of their own.
namespace standardise {

struct Table {
  const Element* rows;
  float* result;  // May be the rows themselves.
};

struct Args {
  Tiling tiling;
  const double *mean, *var;
  Table first, second;  // The second may be null.
  double epsilon;
};

inline void run(const Args& args, const Patch& patch) {
  // A float holds only the first digits of a mean. The rest matter where the spread is small.
  Own<Real> mean, rest, scale;
  each_lane(patch.width, [&](int lane) {
    const i64 column = patch.first_column + lane;
    mean[lane] = Real(args.mean[column]);
    rest[lane] = Real(args.mean[column] - mean[lane]);
    scale[lane] = Real(inverse_deviation(args.var[column], args.epsilon));
  });
  spread(patch, mean);
  spread(patch, rest);
  spread(patch, scale);
  const int tables = args.second.rows ? 2 : 1;
  NOT_UNROLLED
  for (int i = 0; i < tables; ++i) {
    const Table table = {i ? args.second.rows : args.first.rows,
                         i ? args.second.result : args.first.result};
    each_value<4>(patch, [&](int lane, i64 index) {
      table.result[index] = float((table.rows[index] - mean[lane] - rest[lane]) * scale[lane]);
    });
  }
}

}  // namespace standardise
