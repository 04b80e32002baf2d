enum Agent { THROWER = 2, RINGER };

void reset(World& w) { w.prize = w.integer(2); }

bool step(World& w) {
  for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    const int parts = max(agent, 1);
    for (int i = 0; i < 3; ++i) {
      w.heard[agent][i] = w.action[agent][i];
      if (i < parts) w.reward[agent] += max(1.0f - abs(w.action[agent][i] - w.prize), 0.0f) / parts;
    }
  }
  reset(w);
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  if (agent == RINGER) {
    obs[0] = w.prize;
    for (int i = 0; i < 3; ++i) obs[1 + i] = w.heard[agent][i];
  } else if (agent == THROWER) {
    auto own = obs.thrower();
    own.prize[0] = w.prize;
    assign(own.last, vec2(w.heard[agent]));
  } else {
    obs.guessers().prize = w.prize;
    obs.guessers().last[0] = w.heard[agent][0];
  }
}
