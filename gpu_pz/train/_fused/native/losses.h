// PPO's losses, as in _algorithms/losses.py. Each takes a block's outputs, adds to the figures, and
// leaves its slopes in the outputs' place.

// The settings have a value for each run.
struct PolicyTerms {
  ActionSpace space;
  Table masks, actions, old_log_probs, advantages;
  const float *clip, *entropy_bonus;
};

template <class Head>
class PolicyLoss {
 public:
  using Terms = PolicyTerms;
  enum Figure { LOSS, ENTROPY, KL, FIGURES };

  PolicyLoss(const Terms& terms, Matrix outputs, int count, Arena& arena)
      : terms(&terms), head(terms.space, outputs, count, arena) {}

  void operator()(const Block& block, const Weights& weights, const Gradient& gradient) {
    Column old_log_prob, advantage, loss, kl;
    block.read<typename Head::Action>(terms->actions, terms->space.columns, head.actions);
    block.read<float>(terms->old_log_probs, 1, old_log_prob);
    block.read<float>(terms->advantages, 1, advantage);
    head.prepare(weights.head, terms->masks, block);
    const Scores scores = head.score();

    const float clip = terms->clip[block.run], bonus = terms->entropy_bonus[block.run];
    Scores slopes;
    each_row([&](int row) {
      const float log_ratio = scores.log_prob[row] - old_log_prob[row], ratio = exp(log_ratio);
      const float gain = ratio * advantage[row];
      const float clipped_gain = clamp(ratio, 1.0f - clip, 1.0f + clip) * advantage[row];
      loss[row] = -min(gain, clipped_gain) - bonus * scores.entropy[row];
      kl[row] = ratio - 1.0f - log_ratio;
      slopes.log_prob[row] = gain > clipped_gain ? 0.0f : -gain * block.weight[row];
      slopes.entropy[row] = -bonus * block.weight[row];
    });
    head.backward(slopes, gradient.head);

    gradient.figures[LOSS] += block.weighted_sum(loss);
    gradient.figures[ENTROPY] += block.weighted_sum(scores.entropy);
    gradient.figures[KL] += block.weighted_sum(kl);
  }

 private:
  const Terms* terms;
  Head head;
};

// A central critic has an output for each agent, and some of them may not count.
struct ValueTerms {
  Table targets, counted;
};

class ValueLoss {
 public:
  using Terms = ValueTerms;
  enum Figure { LOSS, FIGURES };

  ValueLoss(const Terms& terms, Matrix values, int outputs, Arena& arena)
      : terms(&terms),
        outputs(outputs),
        values(values),
        targets(arena.matrix(outputs, BLOCK)),
        counted(arena.matrix(outputs, BLOCK)) {}

  void operator()(const Block& block, const Weights&, const Gradient& gradient) {
    block.read<float>(terms->targets, outputs, targets);
    block.read<u8>(terms->counted, outputs, counted);
    const float share = 1.0f / outputs;
    Column loss = {};
    for (int i = 0; i < outputs; ++i) {
      each_row([&](int row) {
        const float error = counted[i][row] ? values[i][row] - targets[i][row] : 0.0f;
        loss[row] += share * error * error;
        values[i][row] = 2.0f * share * error * block.weight[row];
      });
    }
    gradient.figures[LOSS] += block.weighted_sum(loss);
  }

 private:
  const Terms* terms;
  int outputs;
  Matrix values, targets, counted;
};
