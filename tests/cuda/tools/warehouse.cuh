// A world too large for shared memory. Goods move along a ring of shelves, and robots add more.

void reset(World& w) {
  w.each(SHELVES, [&](int shelf) { w.goods[shelf] = w.integer(10); });
}

bool step(World& w) {
  w.each(SHELVES, [&](int shelf) { w.moved[(shelf + 1) % SHELVES] = w.goods[shelf]; });
  w.each(SHELVES, [&](int shelf) { w.goods[shelf] = w.moved[shelf]; });
  w.each(NUM_AGENTS, [&](int robot) {
    w.goods[robot] += w.action[robot];
    w.reward[robot] = float(w.goods[robot]);
  });
  return false;
}

void observe(const World& w, int robot, Obs obs) {
  for (int k = 0; k < obs.size(); ++k) obs[k] = i16(w.goods[robot + k]);
}
