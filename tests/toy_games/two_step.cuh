constexpr int FIRST = 0, SAFE = 1, RISKY = 2;

void reset(World&) {}

bool step(World& w) {
  if (w.stage == FIRST) {
    w.stage = w.action[0] == 0 ? SAFE : RISKY;
    return false;
  }
  const int daring = w.action[0] + w.action[1];
  w.reward[0] = w.reward[1] = w.stage == SAFE ? 7.0f : daring == 2 ? 8.0f : float(daring);
  return true;
}

void observe(const World& w, int agent, Obs obs) {
  obs[w.stage] = 1.0f;
  obs[3 + agent] = 1.0f;
}
