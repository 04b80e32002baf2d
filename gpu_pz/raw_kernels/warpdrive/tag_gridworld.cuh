// Tag on a grid: taggers chase one runner, who is the last agent.

constexpr int NUM_TAGGERS = NUM_AGENTS - 1, RUNNER = NUM_TAGGERS;
enum Move { STAY, RIGHT, LEFT, UP, DOWN };

// Unless told otherwise, the taggers start in the middle and the runner in a corner.
void reset(World& w) {
  for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    const int usual = agent == RUNNER ? 0 : w.grid_length / 2;
    w.loc_x[agent] = LOCATIONS_GIVEN ? min(w.start_x[agent], w.grid_length) : usual;
    w.loc_y[agent] = LOCATIONS_GIVEN ? min(w.start_y[agent], w.grid_length) : usual;
  }
}

// Returns whether a wall stopped the agent.
bool move(World& w, int agent) {
  const int way = w.action[agent];
  const int x = w.loc_x[agent] + (way == RIGHT) - (way == LEFT);
  const int y = w.loc_y[agent] + (way == UP) - (way == DOWN);
  w.loc_x[agent] = clamp(x, 0, w.grid_length);
  w.loc_y[agent] = clamp(y, 0, w.grid_length);
  return (w.loc_x[agent] != x) | (w.loc_y[agent] != y);
}

int squared_gap(const World& w, int tagger) {
  const int x = w.loc_x[tagger] - w.loc_x[RUNNER], y = w.loc_y[tagger] - w.loc_y[RUNNER];
  return x * x + y * y;
}

bool step(World& w) {
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    w.reward[agent] -= move(w, agent) ? w.wall_hit_penalty : 0.0f;
  }
  bool tagged = false;
  UNROLLED for (int tagger = 0; tagger < NUM_TAGGERS; ++tagger) {
    tagged |= squared_gap(w, tagger) == 0;
  }
  UNROLLED for (int tagger = 0; tagger < NUM_TAGGERS; ++tagger) {
    w.reward[tagger] += tagged ? w.tag_reward_for_tagger : -w.step_cost_for_tagger;
  }
  w.reward[RUNNER] += tagged ? -w.tag_penalty_for_runner : w.step_cost_for_tagger;
  return tagged;
}

int nearest_tagger(const World& w) {
  int nearest = 0;
  for (int tagger = 1; tagger < NUM_TAGGERS; ++tagger) {
    if (squared_gap(w, tagger) < squared_gap(w, nearest)) nearest = tagger;
  }
  return nearest;
}

void observe(const World& w, int agent, Obs obs) {
  const float side = float(w.grid_length);
  if constexpr (FULL_OBSERVATION) {
    for (int other = 0; other < NUM_AGENTS; ++other) {
      obs[other] = float(w.loc_x[other]) / side;
      obs[NUM_AGENTS + other] = float(w.loc_y[other]) / side;
    }
    obs[2 * NUM_AGENTS + RUNNER] = 1.0f;
    obs[3 * NUM_AGENTS + agent] = 1.0f;
  } else {
    const int opponent = agent == RUNNER ? nearest_tagger(w) : RUNNER;
    obs[0] = float(w.loc_x[agent]) / side;
    obs[1] = float(w.loc_y[agent]) / side;
    obs[2] = float(w.loc_x[opponent]) / side;
    obs[3] = float(w.loc_y[opponent]) / side;
    obs[4] = agent == RUNNER;
  }
  obs[OBS_SIZE - 1] = float(w.steps) / float(w.time_limit);
}
