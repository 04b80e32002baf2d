// The sums from which each column's running mean and variance are updated.
//
// Blocks add up their cells' distances from the old mean, as doubles, so that a mean far from zero
// costs no precision. A second launch merges their sums into the moments.

struct Moments {
  double *mean, *var, *count;
};

struct Sum {
  double count, offsets, squares;
};

// What the first launch of an update reads and writes, besides the rows.
struct Summing {
  Moments moments;
  Sum* sums;  // [parts, columns]
  // The merge's blocks cannot read the count itself, which one of them may be overwriting.
  double* old_count;
};

struct LaneSums {
  Own<double> count, offsets, squares;

  explicit LaneSums(const Patch& patch) {
    each_lane(patch.lanes(), [&](int lane) { count[lane] = offsets[lane] = squares[lane] = 0; });
  }

  void add(int lane, double offset) {
    offsets[lane] += offset;
    squares[lane] += offset * offset;
  }

  // Calls use(column, its Sum).
  template <class F>
  void each_column(const Patch& patch, F use) {
    fold(patch, count);
    fold(patch, offsets);
    fold(patch, squares);
    each_lane(patch.width, [&](int lane) {
      use(patch.first_column + lane, Sum{count[lane], offsets[lane], squares[lane]});
    });
  }
};

// Takes in value(index) for the rows that are `counted`, or for all if that is null.
template <class F>
void sum_patch(const Summing& to, const Patch& patch, const u8* counted, F value) {
  Own<double> mean;
  each_lane(patch.width,
            [&](int lane) { mean[lane] = to.moments.mean[patch.first_column + lane]; });
  spread(patch, mean);
  LaneSums sums(patch);
  if (counted) {
    each_cell(patch, [&](int lane, i64 index, i64 row) {
      const double offset = value(index) - mean[lane];
      sums.add(lane, counted[row] ? offset : 0);
      sums.count[lane] += counted[row] ? 1 : 0;
    });
  } else {
    each_value<4>(patch, [&](int lane, i64 index) { sums.add(lane, value(index) - mean[lane]); });
    each_lane(patch.width, [&](int lane) { sums.count[lane] = patch.end_row - patch.first_row; });
  }
  sums.each_column(
      patch, [&](i64 column, Sum sum) { to.sums[patch.part * patch.columns + column] = sum; });
  if (patch.is_first()) each_lane(1, [&](int) { *to.old_count = *to.moments.count; });
}

struct Merged {
  double mean, var;
};

inline Merged merged(double old_mean, double old_var, double old_count, Sum sum) {
  const double count = old_count + sum.count;
  const double shift = sum.count ? sum.offsets / count : 0;
  const double var = (old_var * old_count + sum.squares) / count - shift * shift;
  return {old_mean + shift, !sum.count ? old_var : var < 0 ? 0 : var};
}

inline double inverse_deviation(double var, double epsilon) {
#ifdef __CUDACC_RTC__
  return 1 / sqrt(var + epsilon);
#else
  return 1 / __builtin_sqrt(var + epsilon);
#endif
}
