// What follows a network's matrix products, in one launch where torch would take up to dozens. A
// layer's outputs, and a loss's slopes along them, are [runs, outputs, rows].

namespace add_bias {

struct Args {
  Tiling tiling;  // It has a row for each output of each run.
  float* products;
  const float* bias;
  i64 num_outputs, run_stride, output_stride, rectified;
};

inline void run(const Args& args, const Patch& patch) {
  const u32 outputs = u32(args.num_outputs);
  each_cell(patch, [&](int, i64 index, i64 row) {
    const i64 own = u32(row) / outputs * args.run_stride + u32(row) % outputs * args.output_stride;
    const float sum = args.products[index] + args.bias[own];
    args.products[index] = args.rectified && sum < 0 ? 0 : sum;  // A NaN stays one.
  });
}

}  // namespace add_bias

// From here on, a lane has one row of one run.

// The logits of one column of a row's action, with the illegal choices left out.
struct Choice {
  const float* logits;
  const u8* legal;  // May be null.
  i64 stride;
  int size;

  bool allows(int k) const { return !legal || legal[k]; }
  float logit(int k) const { return allows(k) ? logits[k * stride] : -1e30f; }

  // The largest logit, and the logarithm of the sum of exponentials relative to it. The engine's
  // `exp` would hide a NaN, so `poison` carries it.
  Vec2 normaliser() const {
    float top = logit(0), poison = 0, sum = 0;
    for (int k = 0; k < size; ++k) top = max(logit(k), top), poison += 0 * logit(k);
    for (int k = 0; k < size; ++k) sum += exp(logit(k) - top);
    return {top, log(sum) + poison};
  }

  float log_prob(int k, Vec2 normaliser) const { return logit(k) - normaliser.x - normaliser.y; }

  Choice next(int next_size) const {
    return {logits + size * stride, legal ? legal + size : nullptr, stride, next_size};
  }
};

namespace choose {

struct Args {
  Tiling tiling;
  const float *outputs, *noise;  // The noise is [runs, rows, outputs].
  const i32* sizes;
  i32* actions;
  float* log_probs;
  const u8* legal;  // May be null.
  // The last three arrays are [envs, agents, ...], in a batch that has more agents than these.
  i64 columns, num_outputs, agents, all_agents, action_width, legal_width;
};

inline void run(const Args& args, const Patch& patch) {
  each_column(patch, [&](i64 row) {
    const i64 run = patch.first_row, own = run * patch.columns + row;
    const i64 slot = own / args.agents * args.all_agents + own % args.agents;
    const float* noise = args.noise + own * args.num_outputs;
    Choice choice = {args.outputs + run * args.num_outputs * patch.columns + row,
                     args.legal ? args.legal + slot * args.legal_width : nullptr, patch.columns, 0};
    float log_prob = 0;
    for (int column = 0; column < args.columns; ++column, noise += choice.size) {
      choice = choice.next(args.sizes[column]);
      int chosen = -1;
      float best = 0;
      for (int k = 0; k < choice.size; ++k) {
        const float score = choice.logit(k) + noise[k];
        if (choice.allows(k) && (chosen < 0 || score > best)) chosen = k, best = score;
      }
      chosen = max(chosen, 0);  // An agent who is waiting may have no legal action.
      args.actions[slot * args.action_width + column] = chosen;
      log_prob += choice.log_prob(chosen, choice.normaliser());
    }
    args.log_probs[slot] = log_prob;
  });
}

}  // namespace choose

struct Minibatch {
  const float* outputs;
  float *slopes, *terms;  // The terms are [runs, terms, rows], and weighted.
  const i64* rows;        // Places in each run's part of the loss's tables.
  const float* weights;
};

// `PolicyLoss`, for discrete actions.
namespace policy_slopes {

struct Args {
  Tiling tiling;
  Minibatch batch;
  const i32 *sizes, *actions;
  const float *old_log_probs, *advantages, *clip, *entropy_bonus;
  const u8* legal;  // May be null.
  i64 table_rows, columns, num_outputs;
};

inline float entropy_of(const Choice& choice, Vec2 normaliser) {
  float entropy = 0;
  for (int k = 0; k < choice.size; ++k) {
    const float log_prob = choice.log_prob(k, normaliser);
    entropy -= exp(log_prob) * log_prob;
  }
  return entropy;
}

inline void run(const Args& args, const Patch& patch) {
  const i64 run = patch.first_row, stride = patch.columns;
  const float clip = args.clip[run], bonus = args.entropy_bonus[run];
  each_column(patch, [&](i64 row) {
    const i64 source = run * args.table_rows + args.batch.rows[run * stride + row];
    const i64 first_output = run * args.num_outputs * stride + row;
    const i32* action = args.actions + source * args.columns;
    const float weight = args.batch.weights[run * stride + row];
    const Choice start = {args.batch.outputs + first_output,
                          args.legal ? args.legal + source * args.num_outputs : nullptr, stride, 0};

    Choice choice = start;
    float log_prob = 0;
    for (int column = 0; column < args.columns; ++column) {
      choice = choice.next(args.sizes[column]);
      log_prob += choice.log_prob(action[column], choice.normaliser());
    }
    const float log_ratio = weight > 0 ? log_prob - args.old_log_probs[source] : 0;
    const float ratio = exp(log_ratio), advantage = args.advantages[source];
    const float gain = ratio * advantage, clipped = clamp(ratio, 1 - clip, 1 + clip) * advantage;
    const float pull = gain <= clipped ? gain : 0;

    choice = start;
    float entropy = 0, *slope = args.batch.slopes + first_output;
    for (int column = 0; column < args.columns; ++column) {
      choice = choice.next(args.sizes[column]);
      const Vec2 normaliser = choice.normaliser();
      const float own_entropy = entropy_of(choice, normaliser);
      for (int k = 0; k < choice.size; ++k, slope += stride) {
        const float log_chance = choice.log_prob(k, normaliser), chance = exp(log_chance);
        const float total = pull * (chance - (k == action[column] ? 1 : 0)) +
                            bonus * chance * (log_chance + own_entropy);
        *slope = choice.allows(k) ? weight * total : 0;
      }
      entropy += own_entropy;
    }
    float* terms = args.batch.terms + run * 3 * stride + row;
    terms[0] = weight * (-min(gain, clipped) - bonus * entropy);
    terms[stride] = weight * entropy;
    terms[2 * stride] = weight * (ratio - 1 - log_ratio);
  });
}

}  // namespace policy_slopes

// `ValueLoss`.
namespace value_slopes {

struct Args {
  Tiling tiling;
  Minibatch batch;
  const float* targets;
  const u8* counted;
  i64 table_rows, num_outputs;
};

inline void run(const Args& args, const Patch& patch) {
  const i64 run = patch.first_row, stride = patch.columns, outputs = args.num_outputs;
  each_column(patch, [&](i64 row) {
    const i64 source = (run * args.table_rows + args.batch.rows[run * stride + row]) * outputs;
    const float weight = args.batch.weights[run * stride + row] / float(outputs);
    float squares = 0;
    for (i64 k = 0; k < outputs; ++k) {
      const i64 at = (run * outputs + k) * stride + row;
      const float error =
          args.counted[source + k] ? args.batch.outputs[at] - args.targets[source + k] : 0;
      args.batch.slopes[at] = 2 * weight * error;
      squares += error * error;
    }
    args.batch.terms[run * stride + row] = weight * squares;
  });
}

}  // namespace value_slopes
