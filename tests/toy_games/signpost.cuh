void reset(World& w) { w.sign = w.integer(4); }

bool step(World& w) {
  w.reward[0] = w.action[0] == w.sign;
  reset(w);
  return false;
}

void observe(const World& w, int, Obs obs) { obs[0] = 10 + w.sign; }
