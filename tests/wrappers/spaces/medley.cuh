enum Agent { COUNTER = 3, DIALLER };

void reset(World& w) { w.luck = w.integer(2); }

bool step(World& w) {
  for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    for (int i = 0; i < 3; ++i) w.heard[agent][i] = w.action[agent][i];
    w.reward[agent] = w.action[agent][0] == w.luck;
  }
  reset(w);
  return false;
}

template <class Parts>
void fill(const World& w, int agent, Parts parts) {
  parts.picture[w.steps][agent][0] = 200;
  for (int i = 0; i < 4; ++i) parts.dials[i / 2][i % 2] = 1 + w.luck * (1 + i);
  parts.level = 0.5f * w.steps;
}

void observe(const World& w, int agent, Obs obs) {
  if (agent == 0) fill(w, agent, obs.chooser());
  if (agent == 1) fill(w, agent, obs.pair());
  if (agent == 2) fill(w, agent, obs.bits());
  if (agent >= COUNTER) {
    obs[0] = w.luck;
    obs[1] = w.steps;
  }
}
