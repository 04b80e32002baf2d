void reset(World& w) { w.cue = w.integer(2); }

bool step(World& w) {
  if (w.steps <= DELAY) return false;
  w.reward[0] = w.action[0] == w.cue ? 1.0f : 0.0f;
  return true;
}

void observe(const World& w, int, Obs obs) {
  obs[0] = w.steps == 0 ? float(2 * w.cue - 1) : 0.0f;
  obs[1] = w.steps == DELAY;
}
