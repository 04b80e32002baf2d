// The life of a step, for every game on both devices. `advance`, at the end, reads as its summary.

// Whether the agent was in the episode when this step began.
inline bool took_part(const Group& g, int lane, int agent) {
  return !AGENTS_LEAVE || g.tile.was_alive[agent * TILE_PITCH + lane];
}

inline void begin_step(const Group& g) {
  clear_field<NUM_AGENTS>(g.tile.reward);
  clear_field<1>(g.tile.ended_by_rules);
  clear_info(g);
  if constexpr (AGENTS_LEAVE) {
    if (g.args.num_steps == 0) return clear_field<NUM_AGENTS>(g.tile.was_alive);
    spread_by_env<NUM_AGENTS>(g, [&](int lane, int agent) {
      g.tile.was_alive[agent * TILE_PITCH + lane] = is_alive(g, lane, agent);
    });
  }
}

// Only the Spec's word makes it a hook, since rules may have anything of their own by this name.
#ifdef GPZ_FOLLOW_UP
inline void follow_up_on(const Group& g, const i32* flags) {
  barrier();
  run_in_crews<EACH_CREW>(g, flags, [&](int lane) {
    World w(g, lane, FOLLOWING_UP);
    static_assert(!same_type<decltype(rules::follow_up(w)), default_hooks::Nothing>,
                  "follow_up=True in the Spec needs follow_up() in the rules");
    rules::follow_up(w);
    w.forbid_unseen_writes();
  });
}
#else
inline void follow_up_on(const Group&, const i32*) {}
#endif

// Runs the rules in each env that has an episode under way and good actions.
inline void play(const Group& g) {
  Tile& tile = g.tile;
  spread_by_element<1>([&](int, int lane) {
    tile.playing[lane] = tile.present[lane] & !tile.finished[lane] & !tile.faulty[lane];
    tile.steps[lane] += tile.playing[lane];
  });
  barrier();
  run_rules(g, tile.playing, [&](int lane) {
    World w(g, lane, TOGETHER);
    const bool ended = rules::step(w);
    w.forbid_unseen_writes();
    if (is_leader()) tile.ended_by_rules[lane] = ended;
  });
  follow_up_on(g, tile.playing);
}

// Decides which episodes are over, and which envs start a new one before this call returns.
inline void end_episodes(const Group& g) {
  Tile& tile = g.tile;
  const i32 same_step = g.args.autoreset == SAME_STEP, next_step = g.args.autoreset == NEXT_STEP;
  spread_by_element<1>([&](int, int lane) {
    const i32 last_step = tile.playing[lane] & (tile.steps[lane] >= time_limit_of(tile, lane));
    const i32 out_of_time = last_step | cut_short_by_rules(g, lane);
    const i32 done = out_of_time | tile.ended_by_rules[lane];
    tile.out_of_time[lane] = out_of_time;
    tile.done[lane] = done;
    tile.restarting[lane] = (same_step & done) | (next_step & tile.finished[lane]);
    tile.finished[lane] |= done;
  });
}

inline i64 seed_of(const Args& args, i64 env) { return args.seeds ? args.seeds[env] : args.seed; }

// In place of a step: the caller's mask says which envs restart, and may bring seeds.
inline void request_resets(const Group& g) {
  Tile& tile = g.tile;
  const Args& args = g.args;
  clear_field<1>(tile.out_of_time);
  clear_field<1>(tile.done);
  spread(LANES, [&](int lane) {
    const i64 env = g.first + lane;
    const bool wanted = lane < g.count && (!args.reset_mask || args.reset_mask[env]);
    tile.restarting[lane] = wanted;
    if (!wanted) return;
    const i64 seed = seed_of(args, env);
    if (seed == KEEP_SEED) return;
    args.random_key[env] = key_for(seed, args.seeds ? 0 : index_of(args, env));
    args.episode[env] = 0;
    args.samples[env] = 0;
  });
}

// The flags of the step taken. They can both be set only where the Spec allows it.
inline void write_flags(const Group& g, i64 row) {
  const Tile& tile = g.tile;
  write_field<1>(g, tile.done, g.args.done, row);
  if (AGENTS_LEAVE && g.args.num_steps == 0) {  // There may be no state yet to ask `alive` about.
    write_per_agent(g, g.args.terminated, row, [](int, int) { return false; });
    return write_per_agent(g, g.args.truncated, row, [](int, int) { return false; });
  }
  const auto ended = [&](int lane, int agent) {
    return tile.ended_by_rules[lane] | (AGENTS_LEAVE && !is_alive(g, lane, agent));
  };
  write_per_agent(g, g.args.terminated, row, [&](int lane, int agent) {
    const i32 overruled = (LAST_STEP == ONLY_TRUNCATED) & tile.out_of_time[lane];
    return took_part(g, lane, agent) & ended(lane, agent) & !overruled;
  });
  write_per_agent(g, g.args.truncated, row, [&](int lane, int agent) {
    const i32 overruled = (LAST_STEP == ONLY_TERMINATED) & ended(lane, agent);
    return took_part(g, lane, agent) & tile.out_of_time[lane] & !overruled;
  });
}

// An env that restarts without having just ended reports its new, empty episode.
inline void add_up_rewards(const Group& g) {
  Tile& tile = g.tile;
  spread_by_element<NUM_AGENTS>([&](int agent, int lane) {
    const int at = agent * TILE_PITCH + lane;
    const bool fresh = tile.restarting[lane] & !tile.done[lane];
    if (AGENTS_LEAVE && lane < g.count && !took_part(g, lane, agent)) tile.reward[at] = 0.0f;
    const float total = tile.returns[at] + tile.reward[at];
    tile.returns[at] = fresh ? 0.0f : total;
  });
}

inline void write_outcome(const Group& g, i64 row) {
  const Tile& tile = g.tile;
  write_field<NUM_AGENTS>(g, tile.reward, g.args.reward, row);
  write_field<NUM_AGENTS>(g, tile.returns, g.args.episode_return, row);
  i32* lengths = g.args.episode_length + row;
  spread_by_env<1>(g, [&](int lane, int) {
    const i32 steps = tile.steps[lane];
    lengths[lane] = tile.restarting[lane] & !tile.done[lane] ? 0 : steps;
  });
  write_flags(g, row);
  write_info(g, row);
}

// Episodes start from zeroed state, so rules set only what is not zero and nothing leaks between.
// Persistent fields are zeroed only with a seed, so that a seed still gives one game.
inline void restart(const Group& g) {
  const auto seeded = [&](int lane) {
    return g.args.num_steps == 0 && seed_of(g.args, g.first + lane) != KEEP_SEED;
  };
  if constexpr (STATE_IN_PLACE) {
    run_in_crews<THREADS>(g, g.tile.restarting,
                          [&](int lane) { clear_in_place(g, lane, seeded(lane)); });
    barrier();
  }
  run_rules_sparse(g, g.tile.restarting, [&](int lane) {
    clear_episode(g, lane, seeded(lane));
    if (is_leader()) ++g.args.episode[g.first + lane];
    crew_barrier();
    World w(g, lane, TOGETHER);
    rules::reset(w);
    w.forbid_unseen_writes();
  });
  follow_up_on(g, g.tile.restarting);
}

template <int SIZE, class T>
void copy_rows(const Group& g, i64 row, const T* from, T* to) {
  if (to) spread(g.count * SIZE, [&](int i) { to[row * SIZE + i] = from[row * SIZE + i]; });
}

// Final observations come before the restart, and the next ones after it. As a loop, that needs
// only one copy of the game's `observe`, which is much of the time that compiling takes.
// A batch that starts afresh has no state to observe until then, so they repeat the next ones.
inline void observe_and_restart(const Group& g, i64 row) {
  const Args& args = g.args;
  NOT_UNROLLED for (int next = !args.final_obs || args.afresh; next <= 1; ++next) {
    if (next) {
      barrier();
      restart(g);
      barrier();
    }
    messages::set_final_pass(!next);
    write_observations(g, row, next ? args.obs : args.final_obs,
                       next ? args.global_state : args.final_global_state);
  }
  if (args.afresh) {
    barrier();
    copy_rows<NUM_AGENTS * OBS_SIZE>(g, row, args.obs, args.final_obs);
    copy_rows<GLOBAL_STATE_SIZE>(g, row, args.global_state, args.final_global_state);
  }
}

// Takes `num_steps` steps with the state on chip, or resets if that is zero.
GPZ_ALWAYS_INLINE void advance(const Group& g) {
  const Args& args = g.args;
  load_tile(g);
  spread_by_element<1>([&](int, int lane) { g.tile.present[lane] = lane < g.count; });
  for (i64 t = 0; t < max<i64>(args.num_steps, 1); ++t) {
    const i64 row = t * args.num_envs + g.first;
    barrier();
    begin_step(g);
    if (args.num_steps == 0) {
      request_resets(g);
    } else {
      take_actions(g, row);
      play(g);
      barrier();
      end_episodes(g);
    }
    barrier();
    add_up_rewards(g);
    barrier();
    write_outcome(g, row);
    observe_and_restart(g, row);
    write_players(g, row);
  }
  if (GPZ_ASSERTS) barrier();  // After a failed assert, no part of the tile is stored.
  store_tile(g);
}
