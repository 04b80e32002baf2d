void reset(World&) {}

bool step(World& w) {
  for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    for (int k = 0; k < 3; ++k) w.heard[agent][k] = float(w.action[agent][k]);
  }
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  for (int k = 0; k < 3; ++k) obs[k] = w.heard[agent][k];
}
