// A block's way through a perceptron and back.

enum Element : i64 { U8, I8, U16, I16, I32, I64, F32 };

struct Inputs {
  Table table;
  Element element;

  // Calls job(a value of the elements' type).
  template <class Job>
  void with_type(const Job& job) const {
    switch (element) {
      case U8:
        return job(u8());
      case I8:
        return job(i8());
      case U16:
        return job(u16());
      case I16:
        return job(i16());
      case I32:
        return job(i32());
      case I64:
        return job(i64());
      case F32:
        return job(float());
    }
  }

  // Shuffled rows lie far apart, where the processor cannot foresee them.
  void prefetch(const Block& block, int columns) const {
    with_type([&](auto value) {
      for (int row = 0; row < block.count; ++row) {
        const auto* first = block.at<decltype(value)>(table, block.places[row]);
        const u64 end = u64(first + columns);
        for (u64 line = u64(first) / CACHE_LINE * CACHE_LINE; line < end; line += CACHE_LINE) {
          __builtin_prefetch(reinterpret_cast<void*>(line), 0, 2);
          asm volatile("");  // Or g++ drops the loop, as having no effect.
        }
      }
    });
  }
};

class Pass {
 public:
  Weights weights;
  // [output, row]. A loss writes its slopes over them before the way back.
  Matrix outputs;

  Pass(const Network& network, Arena& arena) : weights(network, arena), last(network.last()) {
    entering = arena.array(network.layers,
                           [&, i = 0]() mutable { return arena.matrix(BLOCK, network.size(i++)); });
    features = arena.matrix(padded(network.size(last)), BLOCK);
    outputs = arena.matrix(network.outputs(), BLOCK);
  }

  __attribute__((noinline)) void forward(const Inputs& inputs, const Block& block) {
    weights.turn_to(block.run);
    inputs.with_type([&](auto value) { standardise<decltype(value)>(inputs.table, block); });
    for (int i = 0; i < last; ++i) hidden_layer(weights.layers[i], entering[i], entering[i + 1]);
    output_layer(weights.layers[last]);
  }

  __attribute__((noinline)) void backward(const Gradient& sums) const {
    output_layer_slopes(weights.layers[last], sums.layer(last));
    Left slopes = turned(outputs);
    for (int i = last; i > 0; --i) {
      pass_back(weights.layers[i], slopes, entering[i]);
      hidden_layer_slopes(weights.layers[i - 1], entering[i - 1], entering[i], sums.layer(i - 1));
      slopes = as_it_lies(entering[i]);
    }
  }

 private:
  int last;
  Matrix* entering;  // What each layer takes in, [row, input].
  Matrix features;   // The same for the last layer, [input, row].

  template <class T>
  void standardise(const Table& table, const Block& block) const {
    const int inputs = weights.layers[0].inputs;
    const float *centre = weights.centre, *scale = weights.scale;
    for (int row = 0; row < BLOCK; ++row) {
      const T* from = block.at<T>(table, block.places[row]);
      float* to = entering[0][row];
      each_index(inputs, [&](i64 i) { to[i] = (float(from[i]) - centre[i]) * scale[i]; });
    }
  }

  static void hidden_layer(const Layer& layer, Matrix from, Matrix to) {
    multiply({as_it_lies(from), layer.by_input, to, BLOCK, layer.inputs, layer.outputs},
             Rectified{layer.bias});
  }

  // Outputs are few, so from here on vectors run across the rows.
  void output_layer(const Layer& layer) const {
    transpose(entering[last], features, BLOCK, layer.inputs);
    for (int output = 0; output < layer.outputs; ++output) {
      each_row([&](int row) { outputs[output][row] = layer.bias[output]; });
    }
    multiply({as_it_lies(layer.by_output), features, outputs, layer.outputs, layer.inputs, BLOCK},
             Added{});
  }

  void output_layer_slopes(const Layer& layer, const Slopes& sums) const {
    multiply(
        {as_it_lies(outputs), entering[last], sums.weights, layer.outputs, BLOCK, layer.inputs},
        Added{});
    for (int output = 0; output < layer.outputs; ++output) {
      sums.bias[output] += sum_over_rows([&](int row) { return outputs[output][row]; });
    }
  }

  static void pass_back(const Layer& layer, Left slopes, Matrix inputs) {
    multiply({slopes, layer.by_output, inputs, BLOCK, layer.outputs, layer.inputs}, WhereActive{});
  }

  static void hidden_layer_slopes(const Layer& layer, Matrix inputs, Matrix slopes,
                                  const Slopes& sums) {
    multiply({turned(inputs), slopes, sums.weights, layer.inputs, BLOCK, layer.outputs}, Added{});
    for (int output = 0; output < layer.outputs; output += LANES) {
      Floats even = {}, odd = {};
      for (int row = 0; row < BLOCK; row += 2) {
        even += vector_at(slopes[row] + output);
        odd += vector_at(slopes[row + 1] + output);
      }
      vector_at(sums.bias + output) += even + odd;
    }
  }
};
