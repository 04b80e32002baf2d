// Learning: the gradient of one minibatch, or a whole epoch with the optimiser's steps.

// `rows` and `weights` are [runs, most_samples].
template <class Loss>
struct Minibatch {
  Lesson<Loss> lesson;
  const i64* rows;
  const float* weights;
};

template <class Loss>
void gradient(const Minibatch<Loss>& args, Arena& arena) {
  const Lesson<Loss>& lesson = args.lesson;
  each_run(lesson, arena, [&](i64 run, Crew<Loss>& crew) {
    i64 count = 0;
    for (i64 i = run * lesson.most_samples; i < (run + 1) * lesson.most_samples; ++i) {
      crew.samples[count] = {args.rows[i], args.weights[i]};
      count += args.weights[i] != 0.0f;
    }
    copy(crew.find_gradient(run, count), lesson.figures + run * Loss::FIGURES, Loss::FIGURES);
  });
}

// The moments are [runs, parameters], and the rest [runs].
struct Adam {
  float *mean, *square;
  i64* steps;
  const float *rate, *most_norm;

  void step(const Network& network, i64 run, const float* gradient) const {
    const i64 count = network.parameter_count, first = run * count;
    const AdamStep step(norm_of(gradient, count), most_norm[run], rate[run], ++steps[run]);
    float *parameters = network.parameters + first, *means = mean + first,
          *squares = square + first;
    INDEPENDENT for (i64 i = 0; i < count; ++i) {
      step(gradient[i], means[i], squares[i], parameters[i]);
    }
  }

  static float norm_of(const float* values, i64 count) {
    float squares = 0.0f;
    for (i64 first = 0; first < count; first += BLOCK) {
      Column part = {};
      copy(values + first, part.values, min<i64>(BLOCK, count - first));
      squares += sum_over_rows([&](int i) { return part[i] * part[i]; });
    }
    return sqrt(squares);
  }
};

// `order` is [runs, minibatches, most_samples], and its places past the last row are left out.
template <class Loss>
struct Epoch {
  Lesson<Loss> lesson;
  i64 minibatches, rows;
  const i64* order;
  const u8* counted;  // [runs, rows]
  Adam adam;

  // The rows that count weigh the same, and 1 together.
  i64 choose(i64 run, i64 minibatch, Sample* samples) const {
    const i64* places = order + (run * minibatches + minibatch) * lesson.most_samples;
    const u8* flags = counted + run * rows;
    i64 count = 0;
    for (i64 i = 0, size = lesson.most_samples, end = rows; i < size; ++i) {
      samples[count].row = places[i];
      count += places[i] < end && flags[places[i]];
    }
    for (i64 i = 0; i < count; ++i) samples[i].weight = 1.0f / float(count);
    return count;
  }
};

// Its figures are means over all the rows that count.
template <class Loss>
void epoch(const Epoch<Loss>& args, Arena& arena) {
  const Lesson<Loss>& lesson = args.lesson;
  each_run(lesson, arena, [&](i64 run, Crew<Loss>& crew) {
    float sums[Loss::FIGURES] = {};
    i64 total = 0;
    for (i64 minibatch = 0; minibatch < args.minibatches; ++minibatch) {
      const i64 count = args.choose(run, minibatch, crew.samples);
      const float* means = crew.find_gradient(run, count);
      args.adam.step(lesson.network, run, lesson.gradient_of(run));
      for (int i = 0; i < Loss::FIGURES; ++i) sums[i] += means[i] * float(count);
      total += count;
    }
    float* figures = lesson.figures + run * Loss::FIGURES;
    for (int i = 0; i < Loss::FIGURES; ++i) figures[i] = sums[i] / float(max<i64>(total, 1));
  });
}
