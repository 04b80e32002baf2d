// Distributions of actions, as in _networks/heads.py. Every matrix here is [column, row].

// Choices have `sizes`, and a Gaussian has `centre` and `unit`.
struct ActionSpace {
  i64 columns;
  const i64* sizes;
  const float *centre, *unit;
};

// Two numbers for each row: what a head says of its action, or the loss's slopes along them.
struct Scores {
  Column log_prob, entropy;
};

// A categorical distribution for each column of an action.
class Choices {
 public:
  using Action = i32;
  Matrix actions;

  Choices(const ActionSpace& space, Matrix logits, int outputs, Arena& arena)
      : actions(arena.matrix(space.columns, BLOCK)),
        space(space),
        outputs(outputs),
        logits(logits),
        log_probs(arena.matrix(outputs, BLOCK)),
        probs(arena.matrix(outputs, BLOCK)),
        entropies(arena.matrix(space.columns, BLOCK)) {}

  void prepare(const float*, const Table& masks, const Block& block) const {
    if (!masks.data) return;
    const Matrix legal = probs;
    block.read<u8>(masks, outputs, legal);
    for (int i = 0; i < outputs; ++i) {
      each_row([&](int row) { logits[i][row] = legal[i][row] ? logits[i][row] : MASKED; });
    }
  }

  // The noise is Gumbel's. Even a network that gives NaN picks a legal action.
  void sample(Matrix noise) const {
    each_column([&](int column, int first, int end) {
      Column best;
      each_row([&](int row) { best[row] = -LARGEST_FLOAT; });
      for (int i = first; i < end; ++i) {
        each_row([&](int row) {
          const float noisy = max(logits[i][row] + noise[i][row], MASKED / 2);
          const float score = logits[i][row] == MASKED ? MASKED : noisy;
          actions[column][row] = score > best[row] ? float(i - first) : actions[column][row];
          best[row] = max(score, best[row]);
        });
      }
    });
  }

  Scores score() const {
    Scores scores = {};
    each_column([&](int column, int first, int end) {
      normalise(first, end);
      Column entropy = {};
      for (int i = first; i < end; ++i) {
        each_row([&](int row) {
          entropy[row] -= probs[i][row] * log_probs[i][row];
          scores.log_prob[row] += actions[column][row] == i - first ? log_probs[i][row] : 0.0f;
        });
      }
      each_row([&](int row) { scores.entropy[row] += entropies[column][row] = entropy[row]; });
    });
    return scores;
  }

  void backward(const Scores& slopes, float*) const {
    each_column([&](int column, int first, int end) {
      for (int i = first; i < end; ++i) {
        each_row([&](int row) {
          const float chosen = actions[column][row] == i - first, prob = probs[i][row];
          const float of_entropy = -prob * (log_probs[i][row] + entropies[column][row]);
          const float slope =
              slopes.log_prob[row] * (chosen - prob) + slopes.entropy[row] * of_entropy;
          logits[i][row] = logits[i][row] == MASKED ? 0.0f : slope;
        });
      }
    });
  }

 private:
  // Finite, so that a probability of zero times its logarithm is zero.
  static constexpr float MASKED = -1e30f;
  ActionSpace space;
  int outputs;
  Matrix logits, log_probs, probs, entropies;

  template <class Job>
  void each_column(const Job& job) const {
    for (int column = 0, first = 0; column < space.columns; first += space.sizes[column++]) {
      job(column, first, first + int(space.sizes[column]));
    }
  }

  void normalise(int first, int end) const {
    Column highest, total = {}, log_total, share;
    each_row([&](int row) { highest[row] = logits[first][row]; });
    for (int i = first + 1; i < end; ++i) {
      each_row([&](int row) { highest[row] = max(logits[i][row], highest[row]); });
    }
    for (int i = first; i < end; ++i) {
      each_row([&](int row) { total[row] += probs[i][row] = exp(logits[i][row] - highest[row]); });
    }
    each_row([&](int row) {
      log_total[row] = log(total[row]);
      share[row] = 1.0f / total[row];
    });
    for (int i = first; i < end; ++i) {
      each_row([&](int row) {
        log_probs[i][row] = logits[i][row] - highest[row] - log_total[row];
        probs[i][row] *= share[row];
      });
    }
  }
};

// Independent normals, in each column's own unit.
class Gaussian {
 public:
  using Action = float;
  Matrix actions;

  Gaussian(const ActionSpace& space, Matrix means, int, Arena& arena)
      : actions(arena.matrix(space.columns, BLOCK)),
        space(space),
        means(means),
        deviations(arena.matrix(space.columns, BLOCK)) {}

  void prepare(const float* parameters, const Table&, const Block&) { log_std = parameters; }

  void sample(Matrix noise) const {
    for (int i = 0; i < space.columns; ++i) {
      const float std = exp(log_std[i]), centre = space.centre[i], unit = space.unit[i];
      each_row([&](int row) {
        const float action = centre + unit * (means[i][row] + std * noise[i][row]);
        // Even a network that has diverged gives an action that the env accepts.
        actions[i][row] = action == action ? clamp(action, -LARGEST_FLOAT, LARGEST_FLOAT) : 0.0f;
      });
    }
  }

  Scores score() const {
    Scores scores = {};
    for (int i = 0; i < space.columns; ++i) {
      const float precision = exp(-log_std[i]), centre = space.centre[i], unit = space.unit[i];
      const float log_normaliser = log_std[i] + log(unit) + LOG_OF_ROOT_OF_TWO_PI;
      each_row([&](int row) {
        const float deviation = ((actions[i][row] - centre) / unit - means[i][row]) * precision;
        deviations[i][row] = deviation;
        scores.log_prob[row] -= 0.5f * deviation * deviation + log_normaliser;
        scores.entropy[row] += 0.5f + log_normaliser;
      });
    }
    return scores;
  }

  void backward(const Scores& slopes, float* log_std_sums) const {
    for (int i = 0; i < space.columns; ++i) {
      const float precision = exp(-log_std[i]), *deviation = deviations[i];
      each_row([&](int row) { means[i][row] = slopes.log_prob[row] * deviation[row] * precision; });
      log_std_sums[i] += sum_over_rows([&](int row) {
        return slopes.log_prob[row] * (deviation[row] * deviation[row] - 1.0f) +
               slopes.entropy[row];
      });
    }
  }

 private:
  static constexpr float LOG_OF_ROOT_OF_TWO_PI = 0.918938533f;
  ActionSpace space;
  Matrix means, deviations;
  const float* log_std = nullptr;
};
