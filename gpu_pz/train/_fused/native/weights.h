// A network's parameters and their gradient, between the caller's flat layout and the products'.
// Padding is never cleared, here or anywhere: it reaches nothing but other padding.

// Each run's parameters are every layer's weights [outputs, inputs] and biases, and then the
// head's.
struct Network {
  const i64* sizes;
  i64 layers, runs, parameter_count, head_count;
  float* parameters;
  const float *centre, *spread;

  int size(i64 layer) const { return int(sizes[layer]); }
  int inputs() const { return size(0); }
  int outputs() const { return size(layers); }
  int last() const { return int(layers) - 1; }
};

struct Layer {
  int inputs, outputs;
  Matrix by_output, by_input;
  float* bias;
};

// One run's weights at a time, both ways round.
struct Weights {
  static constexpr i64 NOBODY = -1;
  const Network* network;
  Layer* layers;
  float *centre, *scale;
  const float* head = nullptr;
  i64 run = NOBODY;

  Weights(const Network& network, Arena& arena) : network(&network) {
    layers = arena.array(network.layers, [&, i = 0]() mutable {
      const int inputs = network.size(i), outputs = network.size(++i);
      return Layer{inputs, outputs, arena.matrix(padded(outputs), inputs),
                   arena.matrix(padded(inputs), outputs), arena.take<float>(padded(outputs))};
    });
    centre = arena.take<float>(network.inputs());
    scale = arena.take<float>(network.inputs());
  }

  void forget() { run = NOBODY; }

  void turn_to(i64 next) {
    if (run == next) return;
    run = next;
    const int inputs = network->inputs();
    copy(network->centre + run * inputs, centre, inputs);
    each_index(inputs, [&](i64 i) { scale[i] = 1.0f / network->spread[run * inputs + i]; });
    const float* flat = network->parameters + run * network->parameter_count;
    for (int i = 0; i < network->layers; ++i) {
      const Layer layer = layers[i];
      for (int output = 0; output < layer.outputs; ++output, flat += layer.inputs) {
        copy(flat, layer.by_output[output], layer.inputs);
      }
      copy(flat, layer.bias, layer.outputs);
      flat += layer.outputs;
      if (i < network->last())
        transpose(layer.by_output, layer.by_input, layer.outputs, layer.inputs);
    }
    head = flat;
  }
};

// The last layer is often narrow, so its weights' slopes are by output. The others' are by input.
struct Slopes {
  Matrix weights;
  float* bias;
};

// Sums over some rows, in one stretch of memory so that two of them add up as vectors.
class Gradient {
 public:
  float *figures, *head;

  Gradient(const Network& network, int figure_count, Arena& arena) : network(&network) {
    const i64 before = padded(figure_count) + padded(network.head_count);
    size = before + start_of(network.layers);
    figures = arena.take<float>(size);
    head = arena.only_counts() ? nullptr : figures + padded(figure_count);
  }

  Slopes layer(int i) const {
    float* start = head + padded(network->head_count) + start_of(i);
    return {{start + padded(network->size(i + 1)), pitch_of(i)}, start};
  }

  void clear() const { __builtin_memset(figures, 0, size * sizeof(float)); }

  // Each number takes in the others' in their order, whichever thread does it.
  void add(const Gradient* others, i64 count, Threads threads) const {
    constexpr i64 STRETCH = 1024;
    threads.each(pieces(size, STRETCH), [&](i64 stretch, int) {
      const i64 begin = stretch * STRETCH, end = min(begin + STRETCH, size);
      for (i64 other = 0; other < count; ++other) {
        float *to = figures, *from = others[other].figures;
        for (i64 i = begin; i < end; i += LANES) vector_at(to + i) += vector_at(from + i);
      }
    });
  }

  // It turns the hidden layers round in the memory of some weights, which are lost.
  void flatten(Weights& spare, float* flat) const {
    spare.forget();
    for (int i = 0; i < network->layers; ++i) {
      const Layer shape = spare.layers[i];
      const Slopes slopes = layer(i);
      const Matrix by_output = i < network->last() ? shape.by_output : slopes.weights;
      if (i < network->last()) transpose(slopes.weights, by_output, shape.inputs, shape.outputs);
      for (int output = 0; output < shape.outputs; ++output, flat += shape.inputs) {
        copy(by_output[output], flat, shape.inputs);
      }
      copy(slopes.bias, flat, shape.outputs);
      flat += shape.outputs;
    }
    copy(head, flat, network->head_count);
  }

 private:
  const Network* network;
  i64 size;

  i64 rows_of(int i) const {
    return i < network->last() ? padded(network->size(i)) : network->outputs();
  }
  i64 pitch_of(int i) const { return pitch_for(network->size(i < network->last() ? i + 1 : i)); }

  i64 start_of(int layer) const {
    i64 start = 0;
    for (int i = 0; i < layer; ++i)
      start += padded(network->size(i + 1)) + rows_of(i) * pitch_of(i);
    return start;
  }
};
