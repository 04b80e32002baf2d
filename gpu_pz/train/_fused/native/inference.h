// The way forward alone: actions, and values. A row's result depends on no other row.

// The rows of each run, of which only some may be needed.
struct Batch {
  Threads threads;
  Network network;
  Inputs inputs;
  i64 time, groups, members;

  // Calls job(block, worker) on blocks of the rows for which needed(block, place) is true.
  template <class Needed, class Job>
  void each_block(const Needed& needed, const Job& job) const {
    const i64 stretches = threads.count == 1 ? 1 : pieces(4 * threads.count, network.runs);
    threads.each(network.runs * stretches, [&](i64 index, int worker) {
      Block block(index / stretches, time);
      const auto finish = [&] {
        block.fill_up();
        job(block, worker);
        block.count = 0;
      };
      const i64 stretch = index % stretches, end = groups * (stretch + 1) / stretches;
      for (i64 group = groups * stretch / stretches; group < end; ++group) {
        for (i64 member = 0; member < members; ++member) {
          if (needed(block, Place{group, member})) block.add({group, member});
          if (block.is_full()) finish();
        }
      }
      if (block.count) finish();
    });
  }
};

// The groups are envs, and their members agents. `acting`, `masks` and `log_probs` may be null.
struct Acting {
  Batch batch;
  ActionSpace space;
  Table acting, masks, noise, actions, log_probs;
};

template <class Head>
class Actor {
 public:
  Actor(const Acting& args, Arena& arena)
      : outputs(args.batch.network.outputs()),
        pass(args.batch.network, arena),
        head(args.space, pass.outputs, outputs, arena),
        noise(arena.matrix(outputs, BLOCK)) {}

  void act(const Acting& args, const Block& block) {
    pass.forward(args.batch.inputs, block);
    head.prepare(pass.weights.head, args.masks, block);
    block.read<float>(args.noise, outputs, noise);
    head.sample(noise);
    block.write<typename Head::Action>(head.actions, args.space.columns, args.actions);
    if (args.log_probs.data) block.write<float>(head.score().log_prob, 1, args.log_probs);
  }

 private:
  int outputs;
  Pass pass;
  Head head;
  Matrix noise;
};

// Nothing is written for an agent that is not acting.
template <class Head>
void act(const Acting& args, Arena& arena) {
  auto* actors = arena.array(args.batch.threads.count, [&] { return Actor<Head>(args, arena); });
  if (arena.only_counts()) return;
  const auto is_acting = [&](const Block& block, Place place) {
    return !args.acting.data || *block.at<u8>(args.acting, place);
  };
  args.batch.each_block(is_acting,
                        [&](const Block& block, int worker) { actors[worker].act(args, block); });
}

// A network gives its values standardised, by each run's `centre` and `spread`.
struct Valuing {
  Batch batch;
  Table wanted, values;
  const float *centre, *spread;
};

// Only the values that are wanted are written.
inline void value(const Valuing& args, Arena& arena) {
  const Batch& batch = args.batch;
  Pass* passes = arena.array(batch.threads.count, [&] { return Pass(batch.network, arena); });
  if (arena.only_counts()) return;
  const int outputs = batch.network.outputs();
  const auto any_wanted = [&](const Block& block, Place place) {
    const u8* wanted = block.at<u8>(args.wanted, place);
    for (int i = 0; i < outputs; ++i) {
      if (wanted[i]) return true;
    }
    return false;
  };
  batch.each_block(any_wanted, [&](const Block& block, int worker) {
    passes[worker].forward(batch.inputs, block);
    const Matrix given = passes[worker].outputs;
    const float centre = args.centre[block.run], spread = args.spread[block.run];
    for (int i = 0; i < outputs; ++i) {
      for (int row = 0; row < block.count; ++row) {
        if (!block.at<u8>(args.wanted, block.places[row])[i]) continue;
        block.at<float>(args.values, block.places[row])[i] = given[i][row] * spread + centre;
      }
    }
  });
}
