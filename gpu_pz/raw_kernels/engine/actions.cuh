// Checks actions before the rules see them, and samples random ones.

constexpr int ACTION_COLUMNS = NUM_AGENTS * ACTION_WIDTH;

template <class Value>
bool in_space(const Args& args, int column, Value value) {
  if constexpr (!DISCRETE) {
    if (!is_choice(args, column)) return abs(value) <= LARGEST_FLOAT;
  }
  return as_choice(value) < u32(args.action_sizes[column]);
}

template <class Value>
Action as_action(const Args& args, int column, Value value) {
  if constexpr (!DISCRETE) {
    if (!is_choice(args, column))
      return Action(clamp(value, args.action_low[column], args.action_high[column]));
  }
  return Action(as_choice(value));
}

inline void forget_bad_actions(const Group& g) {
  spread_by_element<1>([&](int, int lane) { g.tile.first_bad_column[lane] = ACTION_COLUMNS; });
}

// Fills the tile's actions from the rows that begin at `row`. Those that are not read become zero.
inline void read_actions(const Group& g, i64 row) {
  const Args& args = g.args;
  with_action_reader(args, [&](auto read) {
    spread_by_env<ACTION_COLUMNS>(g, [&](int lane, int column) {
      const int agent = column / ACTION_WIDTH;
      const auto value = read((row + lane) * ACTION_COLUMNS + column, column);
      const Action action = as_action(args, column, value);
      const bool wanted = !is_padding(args, column) & is_acting(g, lane, agent);
      bool good = in_space(args, column, value);
      if constexpr (STRICT_MASK) {
        good = wanted && good &&
               (!is_choice(args, column) ||
                Choices(g, lane, agent, column % ACTION_WIDTH).allowed(int(action)));
      }
      g.tile.action[column * TILE_PITCH + lane] = wanted & good ? action : Action();
      lower_if(wanted & !good, g.tile.first_bad_column[lane], column);
    });
  });
}

inline bool has_bad_action(const Group& g, int lane) {
  return g.tile.first_bad_column[lane] < ACTION_COLUMNS;
}

inline void report_bad_action(const Group& g, int lane, i64 row) {
  const int column = g.tile.first_bad_column[lane];
  const u64 bits = action_bits(g.args, (row + lane) * ACTION_COLUMNS + column);
  report(g.args, {BAD_ACTION, {row + lane, column, i64(bits), g.args.action_type}});
}

// Afterwards `faulty` marks the envs that must be left as they are.
inline void take_actions(const Group& g, i64 row) {
  forget_bad_actions(g);
  barrier();
  read_actions(g, row);
  barrier();
  spread_by_element<1>([&](int, int lane) { g.tile.faulty[lane] = has_bad_action(g, lane); });
  barrier();
  run_rules_sparse(g, g.tile.faulty, [&](int lane) { report_bad_action(g, lane, row); });
}

// Reports a bad action and changes nothing.
inline void check_actions(const Group& g) {
  load_tile(g);
  barrier();
  take_actions(g, g.first);
}

inline Action sample_action(const Group& g, int lane, int column, u32 bits) {
  const Args& args = g.args;
  if (!is_choice(args, column)) {
    return Action(uniform_from(bits, args.sample_low[column], args.sample_high[column]));
  } else if constexpr (MASK_SIZE == 0) {
    return Action(integer_from(bits, args.action_sizes[column]));
  } else {
    const Choices choices(g, lane, column / ACTION_WIDTH, column % ACTION_WIDTH);
    int legal_before = integer_from(bits, choices.count_legal());
    for (int choice = 0; choice < choices.size; ++choice) {
      if (choices.legal(choice) && legal_before-- == 0) return Action(choice);
    }
    return Action();
  }
}

// The stream is apart from the rules', so sampling never changes an episode.
inline void sample_actions(const Group& g) {
  const Args& args = g.args;
  if constexpr (MASK_SIZE > 0) load_tile(g);
  barrier();
  Action* rows = static_cast<Action*>(args.actions) + g.first * ACTION_COLUMNS;
  spread_by_env<ACTION_COLUMNS>(g, [&](int lane, int column) {
    const i64 env = g.first + lane;
    const u64 stream = stream_for(~args.random_key[env], args.samples[env]);
    rows[lane * ACTION_COLUMNS + column] =
        sample_action(g, lane, column, draw_bits(stream, column));
  });
  barrier();
  spread_by_env<1>(g, [&](int lane, int) { ++args.samples[g.first + lane]; });
}
