// Writes a TimeStep. `row` is where the tile's first env stands in the outputs.

// A central critic's default input: every agent's observation, without the padding.
inline void join_observations(const Group& g, const ObsValue* obs, GlobalStateValue* joined) {
  const i32* starts = g.args.observation_starts;
  barrier();
  spread_observed(g, [&](int lane, int agent, int k) {
    if (k >= starts[agent + 1] - starts[agent]) return;
    joined[lane * GLOBAL_STATE_SIZE + starts[agent] + k] =
        GlobalStateValue(obs[(lane * NUM_AGENTS + agent) * OBS_SIZE + k]);
  });
}

inline void write_global_state(const Group& g, const ObsValue* obs, GlobalStateValue* output) {
  if constexpr (OWN_GLOBAL_STATE) {
    write_rows<1, GLOBAL_STATE_SIZE>(
        g, output, [&](int lane, int, GlobalStateValue* values, Share) {
          const World w(g, lane, ALONE);
          rules::observe_global(
              w, GlobalState(values, {"global_state", g.args.fault}, {ViewTraits::OUTPUT}));
        });
  } else {
    join_observations(g, obs, output);
  }
}

inline void write_observations(const Group& g, i64 row, ObsValue* all_obs,
                               GlobalStateValue* all_global_states) {
  if constexpr (HAS_PREPARE) {
    run_rules(g, g.tile.present, [&](int lane) {
      World w(g, lane, TOGETHER);
      rules::prepare(w);
      w.forbid_unseen_writes();
    });
    barrier();
  }
  const OnlyLooking only_looking(g);
  ObsValue* obs = all_obs + row * NUM_AGENTS * OBS_SIZE;
  const auto observe = [&](int lane, int agent, ObsValue* values, Share share) {
    const World w(g, lane, ALONE);
    write_observation(w, agent, obs_at(values, agent, g.args.fault), share);
  };
  if constexpr (NUM_BACKGROUNDS > 0) {
    const auto choose = [&](int lane) {
      const World w(g, lane, ALONE);
      return i64(IndexCheck("backgrounds", g.args.fault)(rules::background(w), NUM_BACKGROUNDS));
    };
    write_rows_over_background<NUM_AGENTS, OBS_SIZE, SHARES_OBSERVE>(g, obs, choose, observe);
  } else {
    write_rows<NUM_AGENTS, OBS_SIZE, SHARES_OBSERVE>(g, obs, observe);
  }
  if (all_global_states) write_global_state(g, obs, all_global_states + row * GLOBAL_STATE_SIZE);
}

// One env of a board game ends as PettingZoo's own do, whose last mask may be empty.
inline bool needs_stand_in(const Group& g, int lane) {
  return !(BOARD_GAME && GPZ_HOST_RANDOM && g.tile.finished[lane]);
}

inline void write_action_masks(const Group& g, i64 row) {
  if constexpr (MASK_SIZE > 0) {
    u8* masks = g.args.action_mask + row * NUM_AGENTS * MASK_SIZE;
    write_rows<NUM_AGENTS, MASK_SIZE>(g, masks, [&](int lane, int agent, u8* mask, Share) {
      for (int part = 0; part < ACTION_WIDTH; ++part) {
        const Choices choices(g, lane, agent, part);
        bool any = false;
        for (int choice = 0; choice < choices.size; ++choice) {
          const bool legal = choices.legal(choice);
          mask[choices.start + choice] = legal;
          any |= legal;
        }
        if (!any && choices.size > 0 && needs_stand_in(g, lane)) mask[choices.start] = true;
      }
    });
  }
}

// Stores value(lane, agent) in an output shaped [env][agent].
template <class T, class Value>
void write_per_agent(const Group& g, T* output, i64 row, Value value) {
  T* rows = output + row * NUM_AGENTS;
  spread_by_env<NUM_AGENTS>(
      g, [&](int lane, int agent) { rows[lane * NUM_AGENTS + agent] = value(lane, agent); });
}

// Who makes the next decision, and from which actions.
inline void write_players(const Group& g, i64 row) {
  const OnlyLooking only_looking(g);
  write_per_agent(g, g.args.alive, row, [&](int lane, int a) { return is_alive(g, lane, a); });
  write_per_agent(g, g.args.acting, row, [&](int lane, int a) { return is_acting(g, lane, a); });
  write_action_masks(g, row);
}
