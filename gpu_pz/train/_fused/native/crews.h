// Threads that find the gradient of a loss over a minibatch.
//
// A minibatch is cut into shares by its length alone, and their sums are added in order. So a run's
// result depends neither on the threads nor on the other runs.

template <class Loss>
struct Lesson {
  Threads threads;
  Network network;
  Inputs inputs;
  typename Loss::Terms terms;
  i64 most_samples;
  float *gradient, *figures;  // [runs, parameters] and [runs, Loss::FIGURES]

  float* gradient_of(i64 run) const { return gradient + run * network.parameter_count; }
};

struct Sample {
  i64 row;
  float weight;
};

// A share's sums are cleared and added up, which must be a small part of its work.
constexpr i64 LEAST_BLOCKS_IN_A_SHARE = 4, MOST_SHARES = 32;

inline i64 shares_of(i64 samples) {
  return clamp<i64>(pieces(samples, BLOCK) / LEAST_BLOCKS_IN_A_SHARE, 1, MOST_SHARES);
}

template <class Loss>
struct Learner {
  Pass pass;
  Loss loss;

  Learner(const Lesson<Loss>& lesson, Arena& arena)
      : pass(lesson.network, arena),
        loss(lesson.terms, pass.outputs, lesson.network.outputs(), arena) {}

  void learn(const Inputs& inputs, const Block& block, const Gradient& sums) {
    pass.forward(inputs, block);
    loss(block, pass.weights, sums);
    pass.backward(sums);
  }
};

// Some threads that work on one run at a time.
template <class Loss>
class Crew {
 public:
  Sample* samples;

  Crew(const Lesson<Loss>& lesson, Threads threads, Arena& arena)
      : samples(arena.take<Sample>(lesson.most_samples)), lesson(&lesson), threads(threads) {
    learners = arena.array(threads.count, [&] { return Learner<Loss>(lesson, arena); });
    const i64 kept = is_alone() ? 2 : shares_of(lesson.most_samples);
    sums = arena.array(kept, [&] { return Gradient(lesson.network, Loss::FIGURES, arena); });
  }

  // Writes the run's gradient over the first `count` samples, and returns its figures.
  const float* find_gradient(i64 run, i64 count) {
    for (int i = 0; i < threads.count; ++i) learners[i].pass.weights.forget();
    const i64 shares = shares_of(count);
    threads.each(shares, [&](i64 share, int worker) {
      const Gradient& own = sums[is_alone() ? share > 0 : share];
      sum_share(run, share, count, learners[worker], own);
      if (is_alone() && share > 0) sums[0].add(&own, 1, threads);
    });
    if (!is_alone() && shares > 1) sums[0].add(sums + 1, shares - 1, threads);
    sums[0].flatten(learners[0].pass.weights, lesson->gradient_of(run));
    return sums[0].figures;
  }

 private:
  const Lesson<Loss>* lesson;
  Threads threads;
  Learner<Loss>* learners;
  Gradient* sums;

  // One thread takes the shares in order, so it can add each while that is still in the cache.
  bool is_alone() const { return threads.count == 1; }

  Block block_of(i64 run, i64 begin, i64 end) const {
    Block block(run, 0);
    for (i64 i = begin; i < end && !block.is_full(); ++i)
      block.add({samples[i].row, 0}, samples[i].weight);
    return block;
  }

  void sum_share(i64 run, i64 share, i64 count, Learner<Loss>& learner, const Gradient& own) const {
    const i64 shares = shares_of(count), blocks = pieces(count, BLOCK);
    own.clear();
    for (i64 i = blocks * share / shares; i < blocks * (share + 1) / shares; ++i) {
      lesson->inputs.prefetch(block_of(run, (i + 1) * BLOCK, count), lesson->network.inputs());
      Block block = block_of(run, i * BLOCK, count);
      block.fill_up();
      learner.learn(lesson->inputs, block, own);
    }
  }
};

// Calls job(run, crew). With runs enough, each thread is a crew of its own. Otherwise all are one.
template <class Loss, class Job>
void each_run(const Lesson<Loss>& lesson, Arena& arena, const Job& job) {
  const bool apart = lesson.network.runs >= lesson.threads.count;
  const Threads all = lesson.threads, one = {nullptr, 1};
  const Threads across_runs = apart ? all : one, within_a_run = apart ? one : all;
  auto* crews =
      arena.array(across_runs.count, [&] { return Crew<Loss>(lesson, within_a_run, arena); });
  if (arena.only_counts()) return;
  across_runs.each(lesson.network.runs, [&](i64 run, int worker) { job(run, crews[worker]); });
}
