constexpr int WIDE_AGENT = 2;

void reset(World&) {}

bool step(World& w) {
  w.dial = w.action[WIDE_AGENT];
  for (int agent = 0; agent < NUM_AGENTS; ++agent) w.reward[agent] = w.action[agent];
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  if (agent == WIDE_AGENT) {
    obs.wide().dial = w.dial;
    obs.wide().level = w.steps;
  } else {
    obs.narrow().level = w.steps;
  }
}
