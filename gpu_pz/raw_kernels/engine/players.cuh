// Who takes part in a step, and what they may do.

#define GPZ_WRITTEN(call, Default) (!same_type<decltype(rules::call), default_hooks::Default>)
World& any_world();
GlobalState any_global_state();

constexpr bool HAS_PREPARE = GPZ_WRITTEN(prepare(any_world()), Nothing);
static_assert(GPZ_WRITTEN(alive(any_world(), 0), Always) == AGENTS_LEAVE,
              "alive() in the rules and agents_leave=True in the Spec go together");
static_assert(GPZ_WRITTEN(acting(any_world(), 0), Always) == AGENTS_WAIT,
              "acting() in the rules and agents_wait=True in the Spec go together");
static_assert(GPZ_WRITTEN(legal(any_world(), 0, 0), Always) == (MASK_SIZE > 0),
              "legal() in the rules and action_mask= in the Spec go together");
static_assert(GPZ_WRITTEN(observe_global(any_world(), any_global_state()), Nothing) ==
                  OWN_GLOBAL_STATE,
              "observe_global() in the rules and global_state= in the Spec go together");
static_assert(NUM_BACKGROUNDS <= 1 || GPZ_WRITTEN(background(any_world()), Nothing),
              "the Spec has several backgrounds, so the rules need background()");
#undef GPZ_WRITTEN

inline bool is_alive(const Group& g, int lane, int agent) {
  const World w(g, lane, ALONE);
  return rules::alive(w, agent);
}

inline bool is_acting(const Group& g, int lane, int agent) {
  const World w(g, lane, ALONE);
  return !g.tile.finished[lane] & (rules::alive(w, agent) && rules::acting(w, agent));
}

inline bool cut_short_by_rules(const Group& g, int lane) {
  const World w(g, lane, ALONE);
  return g.tile.playing[lane] && rules::out_of_time(w);
}

// An env's actions are a row of columns, whose sizes are 0 for padding and -1 for a Box's values.
inline bool is_padding(const Args& args, int column) { return args.action_sizes[column] == 0; }

inline bool is_choice(const Args& args, int column) {
  return DISCRETE || (MIXED_ACTIONS && args.action_sizes[column] >= 0);
}

inline int choices_in(const Args& args, int column) {
  return is_choice(args, column) ? args.action_sizes[column] : 0;
}

// One part of an agent's discrete action: `size` choices, which begin at `start` in the mask.
struct Choices {
  const World w;
  const int agent, start, size;

  Choices(const Group& g, int lane, int agent, int part)
      : w(g, lane, ALONE),
        agent(agent),
        start(g.args.action_starts[agent * ACTION_WIDTH + part]),
        size(choices_in(g.args, agent * ACTION_WIDTH + part)) {}

  bool legal(int choice) const { return rules::legal(w, agent, start + choice); }

  int count_legal() const {
    int count = 0;
    for (int choice = 0; choice < size; ++choice) count += legal(choice);
    return count;
  }

  // A policy cannot sample from an empty mask, so choice 0 stands in when nothing is legal.
  bool allowed(int choice) const { return legal(choice) || (choice == 0 && count_legal() == 0); }
};
