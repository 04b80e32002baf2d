// Each slot's discounted sum of rewards, whose deviation scales them. The table has one column.

struct Returns {
  const Real* before;
  Real* after;  // May be `before` itself.
  // Who takes part in the next step, and who waits for a reset.
  u8 *playing, *waiting;
};

struct Rewards {
  const Real* rewards;
  const u8 *terminated, *truncated, *alive;

  Real added_to(Real sum, i64 slot, double gamma) const {
    return sum * Real(gamma) * Real(terminated[slot] ? 0 : 1) + rewards[slot];
  }
};

// Takes the place of `sum_rows`, and leaves the returns as they are.
namespace sum_returns {

struct Args {
  Tiling tiling;
  Summing to;
  Returns returns;
  Rewards step;
  double gamma;
};

inline void run(const Args& args, const Patch& patch) {
  sum_patch(args.to, patch, args.returns.playing, [&](i64 slot) {
    return args.step.added_to(args.returns.before[slot], slot, args.gamma);
  });
}

}  // namespace sum_returns

namespace scale_rewards {

enum Autoreset : i64 { SAME_STEP, NEXT_STEP, DISABLED };

struct Args {
  Tiling tiling;
  Returns returns;
  Rewards step;
  const double* var;
  Real* scaled;
  double gamma, epsilon;
  Autoreset autoreset;
};

inline void run(const Args& args, const Patch& patch) {
  const Returns& returns = args.returns;
  const Rewards& step = args.step;
  const Real scale = Real(inverse_deviation(*args.var, args.epsilon));
  const u8 restarts = args.autoreset == SAME_STEP, stays = args.autoreset == DISABLED;
  each_value(patch, [&](int, i64 slot) {
    const u8 done = step.terminated[slot] | step.truncated[slot];
    const Real before = returns.before[slot], added = step.added_to(before, slot, args.gamma);
    const Real after = returns.playing[slot] ? added : before;
    const u8 waiting = (done & ~restarts) | (returns.waiting[slot] & stays);
    returns.after[slot] = done & restarts ? 0 : after;
    returns.waiting[slot] = waiting;
    returns.playing[slot] = step.alive[slot] & ~waiting;
    args.scaled[slot] = step.rewards[slot] * scale;
  });
}

}  // namespace scale_rewards

namespace restart_returns {

struct Args {
  Tiling tiling;
  Returns returns;
  const u8* alive;
  const u8* restarted;  // Null if every slot was.
};

inline void run(const Args& args, const Patch& patch) {
  const Returns& returns = args.returns;
  each_value(patch, [&](int, i64 slot) {
    const bool restarted = !args.restarted || args.restarted[slot];
    returns.after[slot] = restarted ? 0 : returns.before[slot];
    returns.waiting[slot] &= !restarted;
    returns.playing[slot] = args.alive[slot] & ~returns.waiting[slot];
  });
}

}  // namespace restart_returns
