// One run's step of Adam (Kingma and Ba, 2015), with its gradient clipped to a norm.
class AdamStep {
 public:
  // `steps` counts this one.
  AdamStep(float norm, float most_norm, float rate, i64 steps)
      : scale(min(1.0f, most_norm / (norm + 1e-6f))),
        rate(float(rate / (1 - power(MEAN_DECAY, steps)))),
        debias(1.0f / sqrt(float(1 - power(SQUARE_DECAY, steps)))) {}

  void operator()(float unclipped, float& mean, float& square, float& parameter) const {
    const float gradient = scale * unclipped;
    mean += float(1 - MEAN_DECAY) * (gradient - mean);
    square += float(1 - SQUARE_DECAY) * (gradient * gradient - square);
    parameter -= rate * mean / (sqrt(square) * debias + EPSILON);
  }

 private:
  static constexpr double MEAN_DECAY = 0.9, SQUARE_DECAY = 0.999;
  static constexpr float EPSILON = 1e-5f;
  float scale, rate, debias;

  static double power(double base, i64 exponent) {
    double result = 1;
    for (; exponent > 0; exponent /= 2, base *= base) result *= exponent % 2 ? base : 1;
    return result;
  }
};
