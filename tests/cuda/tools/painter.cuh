// Paints a pattern over a part of each observation, whatever its size and type. Each env stirs its
// paints as often as its first action says, so the crews of one warp go different ways.

void reset(World& w) {
  w.each(PAINTS, [&](int i) { w.paint[i] = w.integer(100); });
}

bool step(World& w) {
  for (int round = 0; round < w.action[0]; ++round) {
    w.each(PAINTS, [&](int i) { w.stirred[(i + 1) % PAINTS] = w.paint[i] + w.integer(3); });
    w.each(PAINTS, [&](int i) { w.paint[i] = w.stirred[i] % 100; });
  }
  return w.paint[0] < 20;
}

int background(const World& w) { return w.paint[1] % 2; }

void dab(const World& w, int agent, Obs obs, int place) {
  const int paint = w.paint[(agent + place) % PAINTS];
  if (paint % 3) obs[place] = paint;
}

void observe(const World& w, int agent, Obs obs) {
  for (int place = 0; place < OBS_SIZE; ++place) dab(w, agent, obs, place);
}
